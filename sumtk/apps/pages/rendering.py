"""Pages from templates. Whatever is put into one stays text, and only the page's own script and style take effect."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from sumtk.core.errors import printable


class Assets(NamedTuple):
    """A page's whole style and script, which it holds, so that it needs no other file."""

    style: str
    script: str

    @property
    def policy(self) -> str:
        """The Content-Security-Policy that allows these two and nothing else."""
        return (
            f"default-src 'none'; style-src '{_digest(self.style)}'; script-src '{_digest(self.script)}'; "
            "img-src data:; form-action 'none'; base-uri 'none'; require-trusted-types-for 'script'"
        )


def _digest(content: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()


@cache
def assets(*names: str) -> Assets:
    """From the files of this package with these names, in order, after those that every page has."""
    listed = ("common/base.css", "common/dom.js", *names)
    return Assets(_joined(listed, ".css"), '"use strict";\n' + _joined(listed, ".js"))


def _joined(names: Sequence[str], suffix: str) -> str:
    return "\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in names if name.endswith(suffix))


@cache
def _environment() -> Any:
    import jinja2  # only a command that writes a page pays for it

    loader = jinja2.PackageLoader("sumtk.apps", "pages")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["printable"] = printable
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "allow_nan": False, "separators": (",", ":")}
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
