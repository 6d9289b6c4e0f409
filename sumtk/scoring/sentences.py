"""Where sentences end: at the marks a text carries, or where a splitter finds."""

import re

_TAG = re.compile(r"</?t>")
_SPACED_STOP = re.compile(r"\s[.!?]+(?!\S)")
_ATTACHED_COMMA = re.compile(r"[^\W\d][,;]\s")
_ATTACHED_STOP = re.compile(r"[^\W\d]{5}[.!?](?!\S)")
_TOKENIZED_END = re.compile(r"(?<!\S)[.!?。！？](?:\s+(?:[.!?。！？)\]”’»」]|''?|-[rR][rRsS][bB]-))*(?!\S)")


def marked_sentences(text: str) -> list[str]:
    """The pieces between `<t>` tags and line breaks."""
    if _TAG.search(text):
        return [piece for line in _TAG.sub("\n", text).split("\n") if (piece := line.strip())]
    return [line for line in text.split("\n") if line]  # not stripped: the script's limits count the spaces


def unmarked(text: str) -> str:
    """The text on one line, without its tags."""
    return " ".join(marked_sentences(text))


def sentences_of(text: str, split: bool, language: str = "en") -> list[str]:
    """The marked sentences, or with `split` those found in a text that has no marks."""
    marked = marked_sentences(text)
    return split_sentences(text, language) if split and len(marked) == 1 and not _TAG.search(text) else marked


def split_sentences(text: str, language: str = "en") -> list[str]:
    """Split raw or tokenized text. Only white space and `<t>` tags are lost, and marked boundaries are kept."""
    sentences = []
    for line in marked_sentences(text):
        ends = _tokenized_ends(line) if _is_tokenized(line) else _raw_ends(line, language)
        sentences += [line[start:end].strip() for start, end in zip([0, *ends], [*ends, len(line)], strict=True)]
    return [sentence for sentence in sentences if sentence]


def _is_tokenized(line: str) -> bool:
    attached = len(_ATTACHED_COMMA.findall(line)) + len(_ATTACHED_STOP.findall(line))
    return len(_SPACED_STOP.findall(line)) > attached


def _tokenized_ends(line: str) -> list[int]:
    # The tokenizer has already told full stops from abbreviations. The library, made for raw text, would take
    # the stretch between two apostrophe tokens for a quotation and miss every end inside it.
    return [end.end() for end in _TOKENIZED_END.finditer(line)]


def _raw_ends(line: str, language: str) -> list[int]:
    from sentencex import get_sentence_boundaries

    # Both changes keep every position: `#.#` is a number, and the library refuses lone surrogates.
    plain = line.replace("#", "0").encode("utf-8", "replace").decode("utf-8")
    starts = [found["start_index"] for found in get_sentence_boundaries(re.split("[-_]", language)[0].lower(), plain)]
    return [start for start in starts if 0 < start < len(line) and not _inside_word(line, start)]


def _inside_word(line: str, position: int) -> bool:
    around = line[position - 1 : position + 1]
    return around.isascii() and not any(character.isspace() for character in around)
