"""What the HTML pages share: files built in, and users' text kept as text."""

import json
import re
from html import escape
from importlib.resources import files
from typing import Any

from sumtk.core.errors import printable


def template(name: str) -> str:
    """A page from `pages/`, with each line `/* include FILE */` replaced by that file, so that it needs no other."""
    folder = files("sumtk.apps.reports") / "pages"

    def included(found: re.Match[str]) -> str:
        return (folder / found[1]).read_text(encoding="utf-8")

    return re.sub(r"/\* include (\S+) \*/", included, (folder / name).read_text(encoding="utf-8"))


def text(value: str) -> str:
    """A name or a value as HTML. It can neither add markup nor turn the text around it."""
    return escape(printable(value))


def script_data(content: Any) -> str:
    """JSON that may stand inside a <script> element, which only a `<` could end."""
    return json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")
