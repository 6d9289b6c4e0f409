"""Markup left in a text, which would be counted as words."""

import re

# A tag has attributes only in the form name=value, so that `a <b and c> d` is none. sumtk's own tags are understood.
TAG = re.compile(r"<(?!/?t>|unk>|UNK>)/?[A-Za-z][\w:]{0,20}(?:\s+[\w:-]{1,40}=[^<>]{0,500})?\s?/?>")
COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")
