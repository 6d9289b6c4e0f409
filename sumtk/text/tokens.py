"""The few tokens with a meaning of their own in a text folder. Padding, start and end have ids but no spelling."""

SENTENCE_START, SENTENCE_END = "<t>", "</t>"
SENTENCE_MARKS = (SENTENCE_START, SENTENCE_END)
UNKNOWN = "<unk>"
_ESCAPE = "\u200b"  # a zero-width space, which cleaning removes from users' text


def escape(word: str) -> str:
    """The token for a word of verbatim text, where a literal `<unk>` or `<t>` is just text."""
    return _ESCAPE + word if word == UNKNOWN or word in SENTENCE_MARKS else word


def unescape(token: str) -> str:
    return token.removeprefix(_ESCAPE)
