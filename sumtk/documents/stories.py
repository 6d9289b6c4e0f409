"""The `.story` files of CNN/DailyMail: an article, then each highlight under a line `@highlight`."""

from pathlib import Path

from sumtk.documents.lines import read_lines
from sumtk.documents.tables.fields import Request, TableRows
from sumtk.documents.tables.records import select_fields
from sumtk.text.markup import COLOUR_CODE
from sumtk.text.sentences import has_final_stop

_CLOSING_MARKS = ("'", "`", '"', "’", "”", ")")  # See et al. (2017) accept these too as the end of a line


def read_stories(request: Request, path: Path) -> TableRows:
    """`path` is a folder of stories, or one story."""
    paths = sorted(filter(is_story, path.iterdir())) if path.is_dir() else [path]
    return select_fields(request, ((each.name, _story(each, request.options.encoding)) for each in paths))


def is_story(path: Path) -> bool:
    is_shadow = path.name.startswith("._")  # macOS keeps a file's attributes there
    return path.name.lower().endswith((".story", ".story.gz")) and not is_shadow


def _story(path: Path, encoding: str) -> dict[str, str]:
    lines = [line.strip() for line in read_lines(path, encoding) if line.strip()]
    article: list[str] = []
    highlights: list[list[str]] = []
    for line in lines:
        if line == "@highlight":
            highlights.append([])
        elif highlights:
            highlights[-1].append(line)
        else:
            article.append(line)
    stops = [line for line in lines if line.endswith(".")]
    is_tokenized = 2 * len([line for line in stops if line.endswith(" .")]) > len(stops)
    stop = " ." if is_tokenized else "."
    return {
        "article": "\n".join(_ended(line, stop) for line in article),
        "highlights": "\n".join(_ended(" ".join(highlight), stop) for highlight in highlights if highlight),
    }


def _ended(line: str, stop: str) -> str:
    """Captions and highlights lack a full stop, and would run into the next sentence."""
    ending = "".join(filter(str.isprintable, COLOUR_CODE.sub("", line[-60:]))).rstrip()
    return line if ending.endswith(_CLOSING_MARKS) or has_final_stop(ending) else line + stop
