"""A Word document, with its tracked changes accepted. Headers, footers and comments are other parts, and are not read.

The XML is read as a stream. mammoth, which builds it whole, needs 46 times its size in memory, and gives no pages.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.core.registry import READERS
from sumtk.documents.document import Kind, Place
from sumtk.documents.file import File
from sumtk.documents.filetypes.elements import lays_out_prose
from sumtk.documents.paragraphs import Paragraph, superscript

_STYLES: dict[str, Kind] = {  # Word stores its own styles under their English names
    r"heading|title|subtitle|toc heading": "heading",
    r"toc \d|table of figures|index \d": "contents",
    r"caption": "caption",
    r"bibliography|endnote ?bibliography": "reference",
    r"list (?:bullet|number)": "item",
    r"(?:source )?code|html preformatted": "code",
}
_SKIPPED = {"del", "moveFrom", "pPr", "rPr", "Fallback", "rt"}
_CHARACTERS = {"tab": " ", "ptab": " ", "noBreakHyphen": "-"}


@READERS.register(".docx")
def read_word(file: File) -> list[Paragraph]:
    with file.archive() as archive:
        main = _main_part(file, archive)
        parts = {
            name: posixpath.join(posixpath.dirname(main), f"{name}.xml") for name in ("styles", "footnotes", "endnotes")
        }
        parts = {name: path for name, path in parts.items() if path in archive.namelist()}
        file.require_members(archive, [main, *parts.values()])
        body = _Body(_style_kinds(archive, parts.pop("styles", None)))
        paragraphs = [paragraph for block in _blocks(archive, main) for paragraph in body.paragraphs(block)]
        has_pictures = any("/media/" in name for name in archive.namelist())
        if has_pictures and not any(paragraph.text.strip() for paragraph in paragraphs):
            raise SumtkError(f"{file.path} has only pictures. Turn them into text with an OCR program.")
        if body.page == 1:  # it may be longer, but the program that saved it did not say
            for paragraph in paragraphs:
                paragraph.places = ()
        for path in parts.values():
            for block in _blocks(archive, path):
                paragraphs += [Paragraph(paragraph.text, "note") for paragraph in body.paragraphs(block)]
    return paragraphs


def _main_part(file: File, archive: zipfile.ZipFile) -> str:
    file.require_members(archive, ["_rels/.rels"])
    for relation in _elements(archive, "_rels/.rels", "{*}Relationship"):
        if relation.get("Type", "").endswith("/officeDocument") and "document" in relation.get("Target"):
            return str(relation.get("Target")).lstrip("/")
    raise ValueError("it holds no document")


def _elements(archive: zipfile.ZipFile, path: str, *tags: str) -> Iterator[Any]:
    from lxml import etree

    with archive.open(path) as member:
        for _, element in etree.iterparse(member, tag=tags, resolve_entities=False):
            yield element


def _blocks(archive: zipfile.ZipFile, path: str) -> Iterator[Any]:
    """The outermost paragraphs and table rows, each forgotten once it is read."""
    for element in _elements(archive, path, "{*}p", "{*}tr"):
        if next(element.iterancestors("{*}p", "{*}tr"), None) is None:
            yield element
            element.clear()
            element.getparent().remove(element)


def _tag(element: Any) -> str:
    """Without its namespace, which differs in Word's strict format."""
    return str(element.tag).rpartition("}")[2]


def _value(element: Any, path: str, attribute: str = "val") -> str | None:
    """The value of a property. One that is there without a value is on."""
    found = element.find("/".join(f"{{*}}{step}" if step != "." else step for step in path.split("/")))
    if found is None:
        return None
    return next((value for name, value in found.items() if name.endswith("}" + attribute)), "1")


def _is_on(element: Any, path: str) -> bool:
    return _value(element, path) not in (None, "0", "false", "off")


def _is_withdrawn(run: Any) -> bool:
    """Whether it is hidden or struck out."""
    return any(_is_on(each, ".") for each in run.iterfind("{*}rPr/*") if _tag(each) in ("vanish", "strike", "dstrike"))


def _style_kinds(archive: zipfile.ZipFile, path: str | None) -> dict[str | None, Kind]:
    kinds: dict[str | None, Kind] = {}
    bases = {}
    for style in _elements(archive, path, "{*}style") if path else ():
        id = _value(style, ".", "styleId")
        bases[id] = _value(style, "basedOn")
        if kind := _named_kind(_value(style, "name") or "") or _own_kind(style):
            kinds[id] = kind
    return {id: kinds[base] for id, base in bases.items() if base in kinds} | kinds


def _named_kind(name: str) -> Kind | None:
    return next((kind for pattern, kind in _STYLES.items() if re.match(pattern, name.lower())), None)


def _own_kind(element: Any) -> Kind | None:
    """Of a paragraph or a style. Outline level 9 is body text, and list 0 is none."""
    if _value(element, "pPr/outlineLvl") not in (None, "9"):
        return "heading"
    return "item" if _is_on(element, "pPr/numPr/numId") else None


class _Body:
    def __init__(self, styles: dict[str | None, Kind]) -> None:
        self._styles = styles
        self.page = 1  # as Word last laid the document out
        self._lines = [""]
        self._places: list[Place] = []

    def paragraphs(self, element: Any) -> Iterator[Paragraph]:
        tag = _tag(element)
        if tag == "p":
            yield from self._paragraph(element)
        elif tag == "tr":
            yield from self._row(element)
        elif tag not in ("del", "moveFrom", "Fallback"):
            for child in element:
                yield from self.paragraphs(child)

    def _row(self, row: Any) -> Iterator[Paragraph]:
        if row.find("{*}trPr/{*}del") is not None:
            return
        first = last = self.page
        cells = []
        for cell in row:  # a row that crosses a page marks the break in each of its cells
            self.page = first
            cells.append(list(self.paragraphs(cell)))
            last = max(last, self.page)
        self.page = last
        texts = [" ".join(" ".join(paragraph.text for paragraph in cell).split()) for cell in cells]
        if lays_out_prose(texts):
            yield from (paragraph for cell in cells for paragraph in cell)
        else:
            yield Paragraph(" | ".join(filter(None, texts)), "table", [Place(last)])

    def _paragraph(self, element: Any) -> Iterator[Paragraph]:
        self._places = self._places or [Place(self.page)]
        boxes: list[Any] = []
        self._read(element, boxes)
        if element.find("{*}pPr/{*}rPr/{*}del") is None:  # with its end deleted, it runs into the next
            style = _value(element, "pPr/pStyle")
            styled = self._styles.get(style) or _named_kind(style or "")
            text = "\n".join(self._lines)
            kind = styled or _own_kind(element) or "prose"
            if kind == "heading" and len(text) > 200:  # contracts number their clauses with the styles of headings
                kind = "prose"
            yield Paragraph(text, kind, self._places)
            self._lines = [""]
            self._places = []
        for box in boxes:
            yield from self.paragraphs(box)

    def _read(self, element: Any, boxes: list[Any]) -> None:
        for child in element:
            tag = _tag(child)
            if tag == "t":
                text = (child.text or "").replace("\n", " ")
                is_raised = _value(element, "rPr/vertAlign") == "superscript" or _tag(element.getparent()) == "sup"
                self._lines[-1] += superscript(text, self._lines[-1]) if is_raised else text
            elif tag == "lastRenderedPageBreak":
                self.page += 1
                self._new_line("\xad" if self._lines[-1][-1:].strip() else "")
            elif tag in ("br", "cr"):
                self._new_line("")
            elif tag in _CHARACTERS:
                self._lines[-1] += _CHARACTERS[tag]
            elif tag == "txbxContent":
                boxes.append(child)
            elif tag not in _SKIPPED and not (tag == "r" and _is_withdrawn(child)):
                self._lines[-1] += "/" if tag == "den" else ""  # of a fraction, whose digits must not run together
                self._read(child, boxes)

    def _new_line(self, ending: str) -> None:
        self._lines[-1] += ending
        self._lines.append("")
        self._places.append(Place(self.page))
