"""An EPUB book: the pages of its spine, in order."""

import posixpath
import zipfile
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import webencodings

from sumtk.core.errors import SumtkError
from sumtk.core.registry import READERS
from sumtk.documents.file import File
from sumtk.documents.filetypes import elements
from sumtk.documents.paragraphs import Paragraph

_ENCRYPTION = "META-INF/encryption.xml"


@READERS.register(".epub")
def read_epub(file: File) -> Iterator[Paragraph]:
    with file.archive() as archive:
        home = _xml(file, archive, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package = _xml(file, archive, home)
        items = {item.get("id"): item for item in package.iter("{*}item")}
        spine = [items[reference.get("idref")] for reference in package.iter("{*}itemref")]
        pages = {_name(home, item): item for item in spine if "html" in item.get("media-type", "html")}
        file.require_members(archive, pages)
        if _ENCRYPTION in archive.namelist():  # many books encrypt only their fonts
            locked = _xml(file, archive, _ENCRYPTION).iter("{*}CipherReference")
            if any(unquote(each.get("URI", "")) in pages for each in locked):
                raise SumtkError(f"{file.path} is locked by DRM. Get a copy without it.")
        for name, item in pages.items():
            tree = elements.parse(webencodings.decode(archive.read(name), "utf-8")[0])
            is_contents = "nav" in item.get("properties", "").split()
            yield from elements.paragraphs_in(elements.visible(tree), "contents" if is_contents else "prose")


def _name(home: str, item: Any) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(home), unquote(item.get("href"))))


def _xml(file: File, archive: zipfile.ZipFile, name: str) -> Any:
    from lxml import etree

    file.require_members(archive, [name])
    return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False))
