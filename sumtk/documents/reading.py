"""From a file to a `Document`, by the reader that is registered for its suffix."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from sumtk.core.errors import SumtkError
from sumtk.core.registry import READERS
from sumtk.documents import isolating
from sumtk.documents.document import Document
from sumtk.documents.file import File, text_lines
from sumtk.documents.filetypes.markdown import read_markdown
from sumtk.documents.filetypes.plain import paragraphs_of, read_plain
from sumtk.documents.paragraphs import Paragraph, joined
from sumtk.documents.structure import marked

Reader = Callable[[File], Iterable[Paragraph]]
PLAIN = (".txt", ".text", ".md", ".markdown")  # by itself, such a file has one text on each line
IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".bmp", ".webp", ".heic")
SPREADSHEETS = (".xlsx", ".xls", ".ods")
_CURES = {
    IMAGES: "Turn the picture into text with an OCR program, such as tesseract.",
    (".doc", ".rtf", ".odt", ".pages", ".wpd"): "Save it as .docx or PDF.",
    (".ppt", ".pptx", ".odp", ".key", ".xps", ".djvu"): "Export it as PDF.",
    SPREADSHEETS: "Save it as CSV, and name that file by itself.",
    (".msg", ".mbox", ".pst"): "Save each message as .eml.",
    (".mobi", ".azw", ".azw3"): "Convert it to EPUB.",
    (".mht", ".mhtml", ".webarchive"): "Save the page as HTML.",
    (".mp3", ".m4a", ".wav", ".mp4", ".mov", ".mkv"): "Transcribe it to .vtt or .srt.",
}
UNREAD = {suffix: cure for suffixes, cure in _CURES.items() for suffix in suffixes}


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_document(path: Path) -> bool:
    """Whether its name says that it is one text, in a format that may or may not be read."""
    suffix = suffix_of(path)
    return suffix not in PLAIN and (suffix in UNREAD or suffix in READERS.all())


def refusal(path: Path) -> str | None:
    """The cause and the cure, if the file's format is one that is not read."""
    suffix = suffix_of(path)
    if suffix in UNREAD and suffix not in READERS.all():
        return f"{path}: sumtk does not read {suffix} files. {UNREAD[suffix]}"
    return None


def read_document(path: Path | None, id: str, encoding: str = "utf-8") -> Document:
    """A file whose suffix has no reader is plain text, and so is standard input, which is None."""
    if path and (problem := refusal(path)):
        raise SumtkError(problem)
    reader = READERS.all().get(suffix_of(path)) if path else None
    if path is None or reader is None:
        return Document.of(id, marked(joined(list(paragraphs_of(text_lines(path, encoding))))))
    file = File(path, encoding, password=os.environ.get("SUMTK_PDF_PASSWORD"))
    if suffix_of(path) in PLAIN or not reader.__module__.startswith("sumtk."):  # the other process has no plug-ins
        return _read(reader, file, id)
    return _read_in(isolating.SHARED, reader, file, id)


def read_apart(path: Path, id: str, worker: isolating.Worker) -> Document:
    """A stranger's file. Even plain text is read by `worker`, and the password in the environment is not tried."""
    if problem := refusal(path):
        raise SumtkError(problem)
    reader = READERS.all().get(suffix_of(path), read_plain)
    if not reader.__module__.startswith("sumtk."):
        return _read(reader, File(path), id)
    return _read_in(worker, reader, File(path), id)


def text_document(text: str, id: str) -> Document:
    """As a plain file with this text would be read."""
    return Document.of(id, marked(joined(list(paragraphs_of(re.split("\r\n?|\n", text))))))


def _read_in(worker: isolating.Worker, reader: Reader, file: File, id: str) -> Document:
    try:
        return worker.call(_read_foreign, reader, file, id)
    except isolating.Stopped:
        limits = f"{isolating.MAX_MEMORY >> 30} GB of memory or {isolating.MAX_SECONDS // 60} minutes"
        cure = "Split it, or save it again."
        raise SumtkError(f"{file.path} is damaged, or is over the limit of {limits} to read. {cure}") from None


def _read(reader: Reader, file: File, id: str) -> Document:
    # In Markdown a heading takes one keystroke, so what is not marked as one is not one.
    parts = marked(joined(list(reader(file))), guess_titles=reader is not read_markdown)
    return Document.of(id, parts, file.warnings)


def _read_foreign(reader: Reader, file: File, id: str) -> Document:
    """The libraries have no list of what they raise for a damaged file."""
    file.path.open("rb").close()  # so that a file that cannot be opened is not called damaged
    try:
        return _read(reader, file, id)
    except (SumtkError, MemoryError):
        raise
    except ImportError as error:
        raise SumtkError(f"Reading {file.path} needs {error.name}, which is missing. Install sumtk again.") from None
    except Exception as error:
        if not file.path.stat().st_size:
            raise SumtkError(f"{file.path} is empty. Fetch or save it again.") from None
        cause = " ".join(str(error).split())[:100].rstrip(".")
        problem = f"is damaged, or is not a {suffix_of(file.path)} file ({cause})"
        raise SumtkError(f"{file.path} {problem}. Fetch or save it again.") from None
