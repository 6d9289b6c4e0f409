"""A web page's article, without the site's menus, banners and comments."""

import copy
import re
from typing import Any

import webencodings

from sumtk.core.errors import SumtkError
from sumtk.core.registry import READERS
from sumtk.documents.file import File
from sumtk.documents.filetypes import elements
from sumtk.documents.paragraphs import Paragraph
from sumtk.text.sentences import has_final_stop

_SITE_PARTS = re.compile("comment|cookie|consent|banner|sidebar|menu|nav|footer|share|related|advert", re.IGNORECASE)
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]{0,200}?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


@READERS.register(".html")
@READERS.register(".htm")
@READERS.register(".xhtml")
def read_web_page(file: File) -> list[Paragraph]:
    markup = _decoded(file)
    if "\0" * 16 in markup:  # as a failed disk or download leaves
        raise ValueError("part of it is zeros")
    tree = elements.parse(markup)
    paragraphs = _article(tree) if _is_part_of_site(tree) else list(elements.paragraphs_in(elements.visible(tree)))
    if not paragraphs and "<script" in markup:
        raise SumtkError(f"{file.path} has no text, since a script loads it. Open the page, and print it to PDF.")
    return paragraphs


def _article(tree: Any) -> list[Paragraph]:
    title = _title(tree)
    paragraphs = _main_text(tree)
    _mark_dateline(paragraphs)
    if title and not any(_squeezed(paragraph.text) == _squeezed(title) for paragraph in paragraphs[:10]):
        paragraphs.insert(0, Paragraph(title, "heading"))
    return paragraphs


def _is_part_of_site(tree: Any) -> bool:
    """If not, it is a document that was saved as HTML, and all of it is text."""
    links = "//a[@href and not(starts-with(@href, '#') or ancestor::p)]"
    if tree.xpath(f"boolean(//nav | //aside | //form | //header | //footer | {links})"):
        return True
    return any(map(_SITE_PARTS.search, tree.xpath("//@class | //@id")))


def _title(tree: Any) -> str:
    """The site's name may be a heading too, and is usually the shorter."""
    stated = _squeezed(tree.findtext(".//title") or "")
    headings = [heading.text_content() for heading in tree.iter("h1")]
    return max((text for text in headings if _squeezed(text) in stated), key=lambda text: len(text.strip()), default="")


def _main_text(tree: Any) -> list[Paragraph]:
    import trafilatura

    article: Any = trafilatura.bare_extraction(copy.deepcopy(tree), include_comments=False)
    paragraphs = list(elements.paragraphs_in(article.body)) if article else []
    if len(paragraphs) != 1:
        return paragraphs
    # Of a short page the library gives the text as one lump, menus and all. The page itself has its paragraphs.
    lump = _squeezed(paragraphs[0].text)
    for element in tree.xpath("//body//*[self::nav or self::aside or self::footer or @class or @id]"):
        is_named = _SITE_PARTS.search(element.get("class", "") + element.get("id", ""))
        if element.tag in ("nav", "aside", "footer") or (is_named and element.find(".//h1") is None):
            element.drop_tree()
    own = [each for each in elements.paragraphs_in(elements.visible(tree)) if _squeezed(each.text) in lump]
    return own if 2 * sum(len(each.text) for each in own) > len(lump) else paragraphs


def _mark_dateline(paragraphs: list[Paragraph]) -> None:
    """A list of a few words between the headline and the text has the date, the author or the section."""
    for paragraph in paragraphs:
        if has_final_stop(paragraph.text.strip()) and paragraph.kind != "heading":
            return
        if paragraph.kind == "item" and len(paragraph.text.strip().encode()) < 40:
            paragraph.kind = "label"


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _decoded(file: File) -> str:
    """A page that a program saved is UTF-8, whatever it states. Any other is read as a browser would."""
    data = file.read_bytes()
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        stated = _CHARSET.search(data)
        named = "windows-1252" if file.encoding == "utf-8" else file.encoding
        encoding = webencodings.lookup(stated[1].decode() if stated else named) or "windows-1252"
        return str(webencodings.decode(data, encoding)[0])
