"""Kinds of block that no format marks: contents, reference lists, front matter, and lines that are no sentences."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sumtk.documents.document import PROSE, Kind, Mark, Part
from sumtk.documents.paragraphs import NUMBERING
from sumtk.text.sentences import has_final_stop, seems_several_sentences

CAPTION = re.compile(
    r"(?i:fig(?:ure|ura)?|tab(?:le|leau|la|elle)?|abb(?:ildung)?|chart|exhibit|listing|example|plate|图|表)"
    r"\.? ?[A-Z]?\d+(?:[-.]\d+)*(?: ?[:.|–—：](?!\d)| - | [^\sa-z(]|$)"
)
LEADERS = re.compile(r"(?:[.·…_] ?){4} ?(?:\d{1,4}|[ivxlc]{1,7})(?!\S)")
_SECTION_NUMBER = re.compile(r"^(?:[\d.]+|[A-Z]\.?|[IVX]+\.?) ")
_CONTENTS = re.compile(
    r"(?:table of )?contents|index|list of (?:figures|tables)|(?:list of )?illustrations"
    r"|sommaire|table des matières"
    r"|inhalt(?:sverzeichnis)?|[íi]ndice|contenidos?|sumário|содержание|оглавление|目 ?[录錄次]"
)
_REFERENCES = re.compile(
    r"(?:notes and |list of )?references(?: and notes| cited)?|(?:selected )?bibliography|(?:works|literature) cited"
    r"|reference list|sources|citations|(?:foot|end)notes|further reading|external links|see also"
    r"|références(?: bibliographiques)?|bibliographie|literatur(?:verzeichnis)?|quellen|einzelnachweise"
    r"|refer[eê]ncias|bibliograf[íi]a|(?:список )?литератур[аы]|参考文献|參考文獻"
)
_YEAR = re.compile(r"\b(?:1[6-9]|20)\d\d[a-z]?\b")
_CITATION = re.compile(
    r"^\[\w+\]|https?:|www\.|(?i:\b(?:doi|arxiv|isbn)\b)|\(\d{4}[a-z]?\)[.:,]|\. \d{4}[a-z]?\. |\w, [A-Z]\."
)
_BROKEN_OFF = re.compile(r"""[-—–,]["”’'»]$""")  # speech, as in “But I—”
_ABSTRACT = re.compile(r"(?i:abstract|résumé|zusammenfassung|resumen|摘 ?要)(?:$|\s?[.:—–：])")
_FRONT_MATTER = 2500  # characters
_NOTICE = 200
_PAGE_NUMBER = re.compile(r"\s(?:(?:\d{1,2}-)?\d{1,4}|[ivx]{1,5})$")
_GUTENBERG = re.compile(r"\*{3} ?(START|END) OF (?:THE|THIS) PROJECT GUTENBERG")
# A row of stars, [Illustration], a bare link, or keywords.
_ASIDE = re.compile(r"[\W_]+|\[[^\[\]]{1,60}\]|https?://\S+|(?i:key ?words|index terms) ?[:—].*")
_LONGEST_LINE = 90  # bytes in a title or a byline. Bytes, since a Han character says as much as three letters


def marked(parts: Sequence[Part], guess_titles: bool = True) -> list[Part]:
    parts = [each for part in _without_licence(parts) for each in _without_run_in_title(part)]
    kinds = [_own_kind(part) for part in parts]
    _mark_numbered_lists(parts, kinds)
    if guess_titles and _is_punctuated(parts):
        _mark_title_page(parts, kinds)
        _mark_lone_lines(parts, kinds)
        _mark_front_matter(parts, kinds)
    for start, end in _sections(kinds):
        title = _SECTION_NUMBER.sub("", parts[start].text).lower().strip(" .:")
        if _REFERENCES.fullmatch(title) and _are_citations(parts[start + 1 : end]):
            for at in range(start + 1, end):
                text = parts[at].text
                is_note = kinds[at] == "note" and not _CITATION.search(text)
                if not (is_note or (_is_ordinary(parts[at]) and _is_passage(text))):
                    kinds[at] = "reference"
        elif _CONTENTS.fullmatch(title) and kinds[start] == "heading":
            _mark_contents(parts, kinds, start + 1)
    return [part._replace(kind=kind) for part, kind in zip(parts, kinds, strict=True)]


def _without_licence(parts: Sequence[Part]) -> Sequence[Part]:
    """Project Gutenberg puts the same two lines round each of its books, in every format."""
    ends = {found[1]: at for at, part in enumerate(parts) if (found := _GUTENBERG.match(part.text))}
    return parts[ends.get("START", -1) + 1 : ends.get("END")]


def _without_run_in_title(part: Part) -> list[Part]:
    """`Abstract. We show...` is a heading and a paragraph."""
    found = _ABSTRACT.match(part.text)
    rest = part.text[found.end() :].lstrip() if found else ""
    if not rest or part.kind != "prose":
        return [part]
    cut = len(part.text) - len(rest)
    marks = [Mark(max(mark.start - cut, 0), mark.place) for mark in part.marks]
    return [Part(part.text[:cut].rstrip(), "heading", None, part.marks[:1]), Part(rest, "prose", None, marks)]


def _is_short(text: str) -> bool:
    return len(text) <= _LONGEST_LINE and len(text.encode()) <= _LONGEST_LINE


def _own_kind(part: Part) -> Kind:
    if part.kind not in ("turn", "code") and LEADERS.search(part.text):
        return "contents"
    if part.kind == "prose" and (_CONTENTS.fullmatch(part.text.lower()) or _REFERENCES.fullmatch(part.text.lower())):
        return "heading"
    if part.kind == "prose" and CAPTION.match(part.text):
        return "caption"
    if part.kind in ("prose", "item") and _ASIDE.fullmatch(part.text):
        return "label"
    return part.kind


def _mark_numbered_lists(parts: Sequence[Part], kinds: list[Kind]) -> None:
    """One numbered line may be a heading, but two in a row are items."""
    numbered = [at for at, part in enumerate(parts) if kinds[at] == "prose" and NUMBERING.match(part.text)]
    for at, following in pairwise(numbered):
        if following == at + 1:
            kinds[at] = kinds[following] = "item"


def _has_sentence(text: str) -> bool:
    is_ended = has_final_stop(text) or text[-1] in ":：;" or bool(_BROKEN_OFF.search(text[-2:]))
    return is_ended or seems_several_sentences(text[3:])


def _is_names(text: str) -> bool:
    words = text.split()
    return 2 * sum(word.istitle() or word.isupper() for word in words) > len(words)


def _share_of_names(text: str) -> float:
    """Of the words, how many start with a capital or a digit. In a script without capitals, all may be names."""
    words = re.findall(r"\w+", text)
    return sum(not word[0].islower() for word in words) / max(len(words), 1)


def _is_punctuated(parts: Sequence[Part]) -> bool:
    """Only where sentences have stops does the lack of one say anything. Names and addresses never have any."""
    texts = [part.text for part in parts if part.kind == "prose"]
    texts = [text for text in texts if _has_sentence(text) or not (_is_short(text) and _is_names(text))]
    return 2 * sum(map(len, filter(_has_sentence, texts))) > sum(map(len, texts))


def _mark_title_page(parts: Sequence[Part], kinds: list[Kind]) -> None:
    """Before the first sentence, a run of capitalised words is a title, or a list of authors or places."""
    for at, part in enumerate(parts):
        if kinds[at] == "prose":
            if _has_sentence(part.text):
                return
            if _is_names(part.text) and not _is_short(part.text):
                kinds[at] = "label"


def _mark_lone_lines(parts: Sequence[Part], kinds: list[Kind]) -> None:
    """A short line that is no sentence is a title, a byline or the like."""
    for at in reversed(range(len(parts))):
        text = parts[at].text
        if kinds[at] == "prose" and _is_short(text) and not _has_sentence(text):
            leads_prose = at + 1 < len(parts) and kinds[at + 1] in PROSE
            kinds[at] = "heading" if (leads_prose or at == 0) and text[-1] != "," else "label"


def _mark_front_matter(parts: Sequence[Part], kinds: list[Kind]) -> None:
    """Authors and addresses stand before a paper's abstract, and a publisher's short notices before the contents."""
    size = 0
    for at, part in enumerate(parts):
        is_contents = kinds[at] == "heading" and _CONTENTS.fullmatch(part.text.lower())
        if is_contents or _ABSTRACT.match(part.text):
            for before in range(at):
                text = parts[before].text
                if kinds[before] in PROSE and (not has_final_stop(text) or (is_contents and len(text) < _NOTICE)):
                    kinds[before] = "label"
            return
        size += len(part.text)
        if size > _FRONT_MATTER:
            return


def _sections(kinds: Sequence[Kind]) -> Iterator[tuple[int, int]]:
    starts = [at for at, kind in enumerate(kinds) if kind == "heading"]
    return zip(starts, [*starts[1:], len(kinds)], strict=False)


def _are_citations(parts: Sequence[Part]) -> bool:
    """A manual's section on "References" may be prose like any other."""
    parts = [part for part in parts if part.kind != "note"]
    return 2 * sum(map(_is_ordinary, parts)) <= len(parts)


def _is_ordinary(part: Part) -> bool:
    """Whether it is text that cites nothing. A year alone does not make a citation, unless names are round it."""
    if part.kind != "prose" and not (part.kind == "item" and has_final_stop(part.text)):
        return False
    if _CITATION.search(part.text):
        return False
    return not ((part.kind == "item" or _YEAR.search(part.text)) and _share_of_names(part.text) > 0.35)


def _is_passage(text: str) -> bool:
    """Whether it is more than the scrap of an entry that a column's end cut off."""
    return text[0].isupper() and has_final_stop(text) and len(text.split()) > 12 and _share_of_names(text) < 0.25


def _mark_contents(parts: Sequence[Part], kinds: list[Kind], start: int) -> None:
    for at in range(start, len(parts)):
        text = parts[at].text
        is_entry = kinds[at] == "contents" or _PAGE_NUMBER.search(text)
        leads_prose = at + 1 < len(parts) and kinds[at + 1] == "prose" and has_final_stop(parts[at + 1].text)
        if kinds[at] == "heading" and (leads_prose or not is_entry):
            return
        if kinds[at] in PROSE and not is_entry and (has_final_stop(text) or not _is_short(text)):
            return
        kinds[at] = "contents"
