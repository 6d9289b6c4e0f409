"""The prose of a Markdown document, without its markup."""

import html
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from sumtk.text.sentences import full_stop_for, has_final_stop

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n[\w-]+ ?[:=].*?\n\1[ \t]*$", re.DOTALL | re.MULTILINE)
_UNSEEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)", re.DOTALL)
_TAG = re.compile(r"</?[a-z][^<>]*>")  # a name in capitals, such as <IBM>, is text
_EXTENSION_MARK = re.compile(r"\[\^[\w-]+\](?::(?= \S))?|^\[[ xX]\] ")  # of a footnote, or a task's box
_CODE = ("fence", "code_block")


class Prose(NamedTuple):
    paragraphs: list[str]
    code_blocks: int  # that were left out


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def prose_of(markdown: str) -> Prose:
    """Headings, list items, what leads into a list, and table rows get a full stop, or they would run on."""
    tokens = _parser().parse(_FRONT_MATTER.sub("", markdown))
    example = markdown[:2000]
    paragraphs = []
    for text, is_fragment in _blocks(tokens):
        if text := " ".join(text.split()):
            lacks_stop = is_fragment and not has_final_stop(text) and text[-1] not in ",;:，；："
            paragraphs.append(text + full_stop_for(text, example) if lacks_stop else text)
    return Prose(paragraphs, len([token for token in tokens if token.type in _CODE]))


def _blocks(tokens: list[Any]) -> Iterator[tuple[str, bool]]:
    """The text of each block, and whether it is of a kind that is written without a stop."""
    cells: list[str] = []
    open_items = 0
    for at, token in enumerate(tokens):
        if token.type in ("list_item_open", "list_item_close"):
            open_items += token.nesting
        if token.type == "html_block":
            yield html.unescape(_TAG.sub(" ", _UNSEEN.sub(" ", token.content))), False
        elif token.type == "tr_close":
            yield ", ".join(filter(None, cells)), True
            cells = []
        elif token.type == "inline":
            opening = tokens[at - 1]
            text = _EXTENSION_MARK.sub("", "".join(map(_inline_text, token.children)))
            if opening.type in ("th_open", "td_open"):
                cells.append(text)
            else:
                opens_list = any(each.type.endswith("list_open") for each in tokens[at + 2 : at + 3])
                yield text, opening.type == "heading_open" or open_items > 0 or opens_list


def _inline_text(token: Any) -> str:
    if token.type in ("softbreak", "hardbreak"):
        return " "
    if token.type == "html_inline":
        return " " if token.content.startswith("<br") else _TAG.sub("", _UNSEEN.sub("", token.content))
    return token.content if token.type in ("text", "code_inline") else ""
