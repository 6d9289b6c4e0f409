"""A published tokenizer under sumtk's ids. A piece is one entry of its vocabulary, often a part of a word."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from sumtk.core.errors import SumtkError, import_extra
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK
from sumtk.text.tokens import UNKNOWN

NO_ROW = -1


class Controls(NamedTuple):
    """The published model's ids of its control tokens."""

    pad: int
    end: int
    start_of_text: int | None  # BART's <s>. T5 has none
    decoder_prefix: tuple[int, ...]  # what the decoder reads before it first chooses


class Piece(NamedTuple):
    id: int  # sumtk's
    start: int  # the characters of the text that it covers
    end: int


def _without_control_tokens(description: dict[str, Any]) -> dict[str, Any]:
    """The tokenizer with its control tokens renamed, so that a literal `</s>` in a text stays text.

    Switching off added tokens is not enough, since T5's ordinary pieces include them too. The new names hold a control
    character, which cleaning removes from every text.
    """
    added = description.get("added_tokens", [])
    renamed = {token["content"]: f"\0{token['id']}\0" for token in added if token["special"]}
    model = dict(description["model"])
    if isinstance(model["vocab"], dict):
        model["vocab"] = {renamed.get(piece, piece): row for piece, row in model["vocab"].items()}
    else:
        model["vocab"] = [[renamed.get(piece, piece), score] for piece, score in model["vocab"]]
    if model.get("unk_token"):
        model["unk_token"] = renamed.get(model["unk_token"], model["unk_token"])
    return description | {
        "model": model,
        "added_tokens": [token | {"content": renamed.get(token["content"], token["content"])} for token in added],
        "post_processor": None,
        "truncation": None,
        "padding": None,
    }


class Pieces:
    """sumtk's first four ids are fixed, so the rows of the model's tables are put in another order: see `rows`."""

    def __init__(self, description: dict[str, Any], size: int, controls: Controls, name: str) -> None:
        """`description` is the content of a tokenizer.json, and `size` the number of rows in the embedding table."""
        tokenizers = import_extra("tokenizers", "pretrained", "A pretrained model")
        try:
            self._tokenizer = tokenizers.Tokenizer.from_str(json.dumps(_without_control_tokens(description)))
        except Exception as error:  # the library raises no narrower class
            raise SumtkError(f"The tokenizer.json of '{name}' is damaged ({error}). Fetch the model again.") from error
        self._special = {each["id"]: each["content"] for each in description.get("added_tokens", []) if each["special"]}
        self.is_byte_pair = isinstance(self._tokenizer.model, tokenizers.models.BPE)
        spelt = {row: piece for piece, row in self._tokenizer.get_vocab().items() if row not in self._special}
        named = (controls.pad, controls.end, controls.start_of_text or 0, *controls.decoder_prefix)
        if not spelt or max(*spelt, *named) >= size:
            raise SumtkError(f"The tokenizer of '{name}' does not fit the {size:,} rows of its embedding table.")

        # A role without a token of its own, such as BOS in T5, gets a row that the published model lacks.
        self.rows = [NO_ROW] * FIRST_WORD  # for each of sumtk's ids, the published model's
        roles = {EOS: controls.end, PAD: controls.pad, BOS: controls.start_of_text, UNK: self._unknown_row(description)}
        for role, row in roles.items():
            if row is not None and row < size and row not in self.rows:
                self.rows[role] = row
        taken = set(self.rows)
        self.rows += [row for row in range(size) if row not in taken]
        self.ids = {row: id for id, row in enumerate(self.rows)}  # the other way

        # Sentinels such as <extra_id_0>, and the spare rows that round T5's table up.
        self.silent = [id for id, row in enumerate(self.rows) if id >= FIRST_WORD and row not in spelt]
        self.names = ["", UNKNOWN, "", ""] + [spelt.get(row, f"\0{row}\0") for row in self.rows[FIRST_WORD:]]

    def _unknown_row(self, description: dict[str, Any]) -> int | None:
        model = description["model"]
        if model.get("unk_id") is not None:
            return model["unk_id"]
        spelling = model.get("unk_token") or UNKNOWN
        return model["vocab"].get(spelling) if isinstance(model["vocab"], dict) else None

    def control_spellings(self) -> dict[str, str]:
        """By the names that transformers has for their roles."""
        roles = {"pad_token": PAD, "unk_token": UNK, "bos_token": BOS, "eos_token": EOS}
        return {role: self._special[self.rows[id]] for role, id in roles.items() if self.rows[id] in self._special}

    def encode(self, text: str) -> list[Piece]:
        encoding = self._tokenizer.encode(text)
        return [
            Piece(UNK if row in self._special else self.ids[row], start, end)
            for row, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)
        ]

    @cached_property
    def _letter(self) -> int:
        """The row of a piece to decode others after, since a tokenizer drops the space at the start of a text."""
        return next(self.rows[id] for id in range(FIRST_WORD, len(self.rows)) if self.names[id].isalpha())

    def decode_each(self, runs: Sequence[Sequence[int]]) -> list[str]:
        """What each run of ids spells in the middle of a text, with the space before it if it starts a word."""
        rows = [[self._letter, *(self.rows[id] for id in run if id >= FIRST_WORD)] for run in runs]
        skipped = len(self._tokenizer.decode([self._letter]))
        return [self._tokenizer.decode(run)[skipped:] for run in rows]

    @cached_property
    def texts(self) -> list[str]:
        """What each id spells by itself."""
        return self.decode_each([[id] for id in range(len(self.rows))])
