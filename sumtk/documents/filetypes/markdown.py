"""Markdown, without its markup. Where a mark could also be text, it is text: no prose is lost, and no number made."""

import html
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.core.registry import READERS
from sumtk.documents.document import Kind
from sumtk.documents.file import File
from sumtk.documents.filetypes.elements import STRUCK
from sumtk.documents.paragraphs import Paragraph, superscript
from sumtk.text.sentences import has_final_stop

MAX_DEPTH = 100  # of lists or quotations within each other
_FENCED_TOP = re.compile(r"\A(---|\+\+\+)[ \t]*\n(.*?)\n\1[ \t]*$", re.DOTALL | re.MULTILINE)
_SETTING = re.compile(r"[\w.-]+ ?[:=](?:\s|$)|[\w.-]+=")
_MORE_SETTINGS = re.compile(r"[\s#\[\]]|- |$")
_ELEMENTS = (
    "a|abbr|article|aside|audio|b|big|blockquote|body|br|caption|center|cite|code|col|colgroup|dd|del|details|div|dl|dt"
    "|em|figcaption|figure|font|footer|h[1-6]|head|header|hr|html|i|iframe|img|ins|kbd|li|main|mark|nav|ol|p|picture"
    "|pre|q|s|samp|section|small|source|span|strike|strong|sub|summary|sup|table|tbody|td|tfoot|th|thead|tr|tt|u|ul|var"
    "|video|wbr"
)
# Only an element of HTML is a tag, and its attributes have values: <IBM> and `a<b and c>d` are text.
_ATTRIBUTE = r"""[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++)|open|controls|allowfullscreen|markdown"""
_TAG = re.compile(rf"</?(?:{_ELEMENTS})(?:\s++(?:{_ATTRIBUTE}))*+\s*+/?>", re.IGNORECASE)
_UNSEEN = re.compile(r"<!--(?:(?!<!--).)*?-->|<(script|style)\b(?:(?!<\1).)*?</\1>", re.DOTALL)
_STRIKING = re.compile(rf"<(/?)(?:{'|'.join(STRUCK)})\b", re.IGNORECASE)
_RAISED = re.compile(r"<sup>([^<]{1,30})</sup>")
_FOOTNOTE = re.compile(r"\[\^[\w-]+\]: ")
# Of a footnote, an alert, or a task that is done. An empty box stays, since its task is no fact yet.
_EXTENSION_MARK = re.compile(r"\[\^[\w-]+\](?::(?= \S))?|^\[![A-Za-z]+\][+-]?|^\[[xX]\] ")
_SENTENCES = re.compile(r"[^{}=<>$#\\_|]*")


@READERS.register(".md")
@READERS.register(".markdown")
def read_markdown(file: File) -> Iterator[Paragraph]:
    return markdown_paragraphs("\n".join(file.read_lines()), str(file.path))


def markdown_paragraphs(markdown: str, name: str) -> Iterator[Paragraph]:
    tokens = _tokens(_without_front_matter(markdown))
    cells: list[str] = []
    open_items = 0
    for at, token in enumerate(tokens):
        if token.level >= 2 * MAX_DEPTH:  # the parser would leave out the rest
            raise SumtkError(f"{name} is over the limit of {MAX_DEPTH} lists within lists. Flatten it.")
        if token.type in ("list_item_open", "list_item_close"):
            open_items += token.nesting
        elif token.type in ("fence", "code_block"):
            is_indented_prose = token.type == "code_block" and _is_prose(token.content.strip())
            yield Paragraph(token.content, "prose" if is_indented_prose else "code")
        elif token.type == "tr_close":
            yield Paragraph(" | ".join(filter(None, cells)), "table")
            cells = []
        elif token.type == "inline":
            text = _inline_text(token.children)
            kind: Kind = "note" if _FOOTNOTE.match(text) else "item" if open_items else "prose"
            text = _EXTENSION_MARK.sub("", text)
            if tokens[at - 1].type in ("th_open", "td_open"):
                cells.append(text)
            else:
                yield Paragraph(text, "heading" if _is_heading(tokens[at - 1], token, text) else kind)


def _tokens(markdown: str) -> Any:
    """A fence that is never closed would make code of all the rest, so it is taken out."""
    tokens = _parser().parse(markdown)
    if not (tokens and tokens[-1].type == "fence"):
        return tokens
    lines = markdown.split("\n")
    start, end = tokens[-1].map
    if end - start > 1 and lines[end - 1].strip().startswith(tokens[-1].markup):
        return tokens
    return _parser().parse("\n".join([*lines[:start], "", *lines[start + 1 :]]))


def _is_heading(opening: Any, inline: Any, text: str) -> bool:
    """A rule straight under a paragraph makes it a heading, which its writer did not mean. A bold line is one."""
    if opening.type == "heading_open":
        return opening.markup.startswith("#") or not (has_final_stop(text) and len(text.split()) > 3)
    is_bold = re.fullmatch(r"\*\*[^*]+\*\*", inline.content) and opening.level == 0 and not has_final_stop(text)
    return bool(is_bold or re.match("<h[1-6]", inline.content))


def _is_prose(text: str) -> bool:
    return has_final_stop(text) and len(text.split()) > 3 and bool(_SENTENCES.fullmatch(text))


def _without_front_matter(markdown: str) -> str:
    """Between two rules at the top there may be settings, or prose that starts like one: `Note: it rained.`"""
    found = _FENCED_TOP.match(markdown)
    if not found:
        return markdown
    lines = found[2].split("\n")
    settings = [line for line in lines if _SETTING.match(line)]
    has_only_settings = all(_SETTING.match(line) or _MORE_SETTINGS.match(line) for line in lines)
    are_sentences = all(line[0].isupper() and has_final_stop(line) for line in settings)
    return markdown[found.end() :] if has_only_settings and not are_sentences else markdown


@cache
def _parser() -> Any:
    """Its own rules for HTML are off, since an element or a comment that is never closed would take the rest."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 2 * MAX_DEPTH + 2})
    parser.block.ruler.before("html_block", "unseen", _skip_unseen, {"alt": ["paragraph"]})
    parser.inline.ruler.before("html_inline", "tag", _take_tag)
    return parser.enable(["table", "strikethrough"])


def _skip_unseen(state: Any, line: int, end: int, silent: bool) -> bool:
    """A comment or a script on lines of its own, which may hold blank lines."""
    found = _UNSEEN.match(state.src, state.bMarks[line] + state.tShift[line])
    if not found:
        return False
    last = line + found[0].count("\n")
    if last >= end or state.src[found.end() : state.eMarks[last]].strip():
        return False
    if not silent:
        state.line = last + 1
    return True


def _take_tag(state: Any, silent: bool) -> bool:
    patterns = (_UNSEEN, _RAISED, _TAG) if state.src[state.pos] == "<" else ()
    for pattern in patterns:
        if found := pattern.match(state.src, state.pos, state.posMax):
            if not silent:
                token = state.push("raised" if pattern is _RAISED else "tag", "", 0)
                token.content = html.unescape(found[1]) if pattern is _RAISED else found[0]
            state.pos = found.end()
            return True
    return False


def _inline_text(tokens: list[Any]) -> str:
    pieces = [""]
    literal = []  # for each emphasis that is open, whether its marks are text
    struck = []  # where each stretch that is being struck out starts. One that is never closed stays
    for at, token in enumerate(tokens):
        before = pieces[-1]
        after = next((each.content for each in tokens[at + 1 : at + 4] if each.content), "")
        piece = ""
        if token.type in ("text", "code_inline"):
            piece = token.content
        elif token.type in ("softbreak", "hardbreak"):
            piece = "\n"
        elif token.type == "raised":
            piece = superscript(token.content, before)
        elif token.type == "tag":
            parts_digits = before[-1:].isdigit() and after[:1].isdigit()
            piece = " " if parts_digits or re.match(r"</?(?:br|p|div|li|t[dhr]|h\d|summary)\b", token.content) else ""
        elif token.type in ("em_open", "strong_open", "s_open"):  # within a word, as in 2*3*4, a star multiplies
            literal.append(before[-1:].isascii() and before[-1:].isalnum() and after[:1].isalnum())
            piece = token.markup if literal[-1] else ""
        elif token.type in ("em_close", "strong_close", "s_close"):
            parts_digits = before[-1:].isdigit() and after[:1].isdigit()
            piece = token.markup if literal.pop() or parts_digits else ""
        tag = _STRIKING.match(token.content) if token.type == "tag" else None
        if token.type == "s_open" or (tag and not tag[1]):
            struck.append(len(pieces))
        elif struck and (token.type == "s_close" or tag):
            start = struck.pop()
            if pieces[start : start + 1] != ["~~"]:
                del pieces[start:]
                piece = " " if pieces[-1][-1:].isdigit() and after[:1].isdigit() else ""
        if piece:
            pieces.append(piece)
    return "".join(pieces)
