"""The page at /, and the policy under which a browser loads nothing else for it."""

import base64
import hashlib
import json
import re
from html import escape
from importlib.resources import files

from sumtk.apps.serving.requests import Checker


def render(checker: Checker, needs_token: bool) -> str:
    settings = {
        "needsToken": needs_token,
        "maxWords": checker.defaults.max_words,
        "inPieces": checker.defaults.long == "chunks",
    }
    template = (files("sumtk.apps.serving") / "page.html").read_text(encoding="utf-8")
    return template.replace("{settings}", escape(json.dumps(settings)))


def content_security_policy(page: str) -> str:
    """Only the page's own script and style run, and it can reach only its own server."""
    rules = ["default-src 'none'", "connect-src 'self'", "img-src data:", "form-action 'none'", "base-uri 'none'"]
    for tag, content in re.findall(r"<(script|style)>(.*?)</\1>", page, re.DOTALL):
        digest = base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()
        rules.append(f"{tag}-src 'sha256-{digest}'")
    return "; ".join(rules)
