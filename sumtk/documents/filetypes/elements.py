"""Paragraphs from a tree of HTML, for web pages, books and mail."""

import re
from collections.abc import Iterator
from typing import Any

from sumtk.documents.document import Kind
from sumtk.documents.paragraphs import Paragraph, superscript
from sumtk.text.sentences import has_final_stop

_UNSEEN = {"script", "style", "template", "svg", "rt", "rp", "select", "button", "annotation"}
STRUCK = ("del", "s", "strike")
_LINE_THROUGH = re.compile(r"text-decoration[\w-]*:[^;]*line-through", re.IGNORECASE)
_HIDDEN = re.compile(r"display:\s*none")
_MARKS = {"noteref", "pagebreak", "pageno", "pagenum", "lnum", "linenum", "mw-editsection", "headerlink"}
_BLOCKS = {
    "p", "div", "section", "article", "aside", "header", "footer", "main", "blockquote", "ul", "ol", "dl", "dd", "td",
    "th", "tr", "table", "figure", "hr", "address", "center", "details", "body", "list", "quote", "row", "cell",
}  # fmt: skip
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6", "head", "dt", "summary"), "heading"),
    **dict.fromkeys(("li", "item"), "item"),
    **dict.fromkeys(("figcaption", "caption"), "caption"),
    "pre": "code",
    "nav": "contents",
}
_ROLES: dict[str, Kind] = {  # from EPUB's and ARIA's vocabularies, and the classes that mail programs write
    **dict.fromkeys(("toc", "landmarks", "loi", "lot", "index"), "contents"),
    **dict.fromkeys(("footnote", "footnotes", "endnote", "endnotes", "rearnote", "rearnotes"), "note"),
    **dict.fromkeys(("titlepage", "copyright-page", "colophon", "imprint", "dedication", "gmail_signature"), "label"),
    "bibliography": "reference",
    "caption": "caption",
    "gmail_quote": "quote",
}
_VERSE = re.compile(r"\b(?:stanza|verse|poem|linegroup)\b")
_LONG_CELL = 200  # characters. A table with such cells lays out prose


def parse(markup: str) -> Any:
    """The tree, without what a reader does not see or read as text. The parser loads nothing that a page names."""
    import lxml.html

    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    tree = lxml.html.document_fromstring(f"{markup}<p></p>".encode("utf-8", "replace"), parser)  # it may be empty
    if fatal := parser.error_log.filter_from_fatals():  # it has left out the rest
        raise ValueError(fatal[0].message.partition(",")[0])
    for element in list(tree.iter()):
        if element.getparent() is None:
            continue
        is_mark = _MARKS & _roles(element) and len(element.text_content()) < 30
        is_struck = element.tag in STRUCK or _LINE_THROUGH.search(element.get("style", ""))
        if element.tag in _UNSEEN or is_mark or is_struck:
            element.drop_tree()
        elif element.tag == "input" and element.get("type") == "checkbox" and element.xpath("ancestor::li"):
            element.text = "" if "checked" in element.attrib else "[ ] "
            element.tag = "span"
        elif element.tag == "sup":
            previous = element.getprevious()
            before = element.getparent().text if previous is None else previous.tail or previous.text_content()
            text = superscript(element.text_content(), before or "")
            element.clear(keep_tail=True)
            element.text = text
            element.tag = "span"
    return tree


def visible(tree: Any) -> Any:
    for element in tree.xpath("//head | //body//*[@hidden or @style]"):
        if element.tag == "head" or "hidden" in element.attrib or _HIDDEN.search(element.get("style")):
            element.drop_tree()
    return tree


def lays_out_prose(cells: list[str]) -> bool:
    """Whether a row is there for the page's layout, or for a bullet, and not for data."""
    filled = [cell for cell in cells if any(map(str.isalnum, cell))]
    return (len(filled) == 1 and has_final_stop(filled[0])) or any(len(cell) > _LONG_CELL for cell in filled)


def _roles(element: Any) -> set[str]:
    names = " ".join(element.get(attribute, "") for attribute in ("epub:type", "role", "class"))
    return {name.removeprefix("doc-") for name in names.split()}


def paragraphs_in(element: Any, kind: Kind = "prose") -> Iterator[Paragraph]:
    pieces: list[str] = []
    for piece in _walk(element, kind):
        if isinstance(piece, str):
            pieces.append(piece)
            continue
        text = "".join(pieces)
        pieces = []
        for each in re.split(r"\n\s*\n", text):  # two breaks, or a blank line in <pre>
            if each.strip():
                is_prose = piece.kind == "code" and has_final_stop(each.strip()) and not re.search("[{}=$]", each)
                yield Paragraph(each, "prose" if is_prose else piece.kind)


def _walk(root: Any, outer: Kind) -> Iterator[str | Paragraph]:
    """Text, and at each edge of a block an empty paragraph with the kind of the text before it."""
    waiting: list[tuple[Any, Kind]] = [(Paragraph("", outer), outer), (root, outer)]  # pages nest too deep to recurse
    while waiting:
        element, around = waiting.pop()
        if isinstance(element, Paragraph):
            yield element
            continue
        if isinstance(element, str):
            yield element if around == "code" else re.sub(r"\s+", " ", element)
            continue
        is_block = element.tag in _BLOCKS or element.tag in _KINDS
        kind = _kind(element, around) if is_block else around
        if is_block and not _goes_on_verse(element):
            yield Paragraph("", around)
        elif is_block or element.tag in ("br", "lb"):
            yield "\n"
        if is_block and not _goes_on_verse(element.getnext()):
            waiting.append((Paragraph("", kind), kind))
        if element.tag in ("tr", "row") and not element.xpath(".//tr"):
            cells = [" ".join(word for each in paragraphs_in(cell) for word in each.text.split()) for cell in element]
            if len(cells) > 1 and not lays_out_prose(cells):
                yield " | ".join(filter(None, cells))
                yield Paragraph("", "table" if kind in ("prose", "item") else kind)
                continue
        for child in reversed(element):
            waiting += [(child.tail or "", kind), (child, kind)]
        waiting.append((element.text or "", kind))


def _kind(element: Any, around: Kind) -> Kind:
    if around not in ("prose", "item"):
        return "heading" if _KINDS.get(element.tag) == "heading" and around != "quote" else around
    if element.tag == "blockquote" and element.get("type") == "cite":
        return "quote"
    roles = [_ROLES[role] for role in sorted(_roles(element)) if role in _ROLES]
    return roles[0] if roles else _KINDS.get(element.tag, around)


def _goes_on_verse(element: Any) -> bool:
    """Whether it is a line of verse after another, whose sentence it may finish."""
    previous = None if element is None else element.getprevious()
    if previous is None or not _VERSE.search(element.getparent().get("class", "")):
        return False
    return all(line.tag in ("div", "p") and line.find("div") is None for line in (previous, element))
