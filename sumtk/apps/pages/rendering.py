"""Pages from templates. Whatever is put into one stays text."""

from functools import cache
from typing import Any

from sumtk.core.errors import printable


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
