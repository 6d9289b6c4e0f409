"""The few changes that every text undergoes before it is cut into words."""

import re

from sumtk.text.normalizing import normalize

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\ufeff\ud800-\udfff]")
_PLAIN_GAP = re.compile(r"\s{2,}|[^\S\xa0\u2000-\u200a\u202f\u3000]")


def clean(text: str) -> str:
    """Composed accents, single spaces, and no terminal colours, control or zero-width characters."""
    return " ".join(_visible(text).split())


def clean_keeping_spaces(text: str) -> str:
    """As `clean`, but a lone no-break, thin or wide space stays what it is."""
    if text.isascii():
        return clean(text)
    return _PLAIN_GAP.sub(" ", _visible(text).strip())


def _visible(text: str) -> str:
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return normalize("NFC", text)
