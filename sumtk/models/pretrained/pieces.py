"""A published tokenizer under sumtk's ids. A piece is one entry of its vocabulary, often a part of a word."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import tokenizers

from sumtk.core.errors import SumtkError
from sumtk.core.hub_cache import FETCH_AGAIN
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK
from sumtk.models.pretrained.published import Origin, take_tokenizer_from_base
from sumtk.text.tokens import UNKNOWN

NO_ROW = -1
# In the names of a byte-level tokenizer's pieces, a visible byte stands as itself, and the others from U+0100 on.
_VISIBLE_BYTES = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_OTHER_BYTES = [byte for byte in range(0x100) if byte not in _VISIBLE_BYTES]
_BYTES = {chr(byte): byte for byte in _VISIBLE_BYTES} | {chr(at): byte for at, byte in enumerate(_OTHER_BYTES, 0x100)}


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

    def __init__(self, description: dict[str, Any], size: int, controls: Controls, origin: Origin) -> None:
        """`description` is the content of a tokenizer.json, and `size` the number of rows in the embedding table."""
        name = origin.name
        try:
            self._tokenizer = tokenizers.Tokenizer.from_str(json.dumps(_without_control_tokens(description)))
        except Exception as error:  # the library raises no narrower class
            raise SumtkError(f"The tokenizer.json of '{name}' is damaged ({error}). {FETCH_AGAIN}") from error
        self._special = {each["id"]: each["content"] for each in description.get("added_tokens", []) if each["special"]}
        self.is_byte_pair = isinstance(self._tokenizer.model, tokenizers.models.BPE)
        spelt = {row: piece for piece, row in self._tokenizer.get_vocab().items() if row not in self._special}
        named = (controls.pad, controls.end, controls.start_of_text or 0, *controls.decoder_prefix)
        if not any(map(str.isalpha, spelt.values())):  # which transformers makes of a checkpoint that has none
            raise SumtkError(f"The tokenizer of '{name}' is empty. {take_tokenizer_from_base(name)}")
        if max(*spelt, *named) >= size:
            raise SumtkError(f"The tokenizer of '{name}' does not fit the {size:,} rows of its embedding table.")

        # A role without a token of its own, such as BOS in T5, gets a row that the published model lacks.
        # So does BOS in BART: no search writes BOS, and BART may write its <s>, which spells nothing.
        self.rows = [NO_ROW] * FIRST_WORD  # for each of sumtk's ids, the published model's
        self._start_of_text = controls.start_of_text
        bos = None if origin.writes_start_of_text else controls.start_of_text
        roles = {EOS: controls.end, PAD: controls.pad, BOS: bos, UNK: self._unknown_row(description)}
        for role, row in roles.items():
            if row is not None and row < size and row not in self.rows:
                self.rows[role] = row
        taken = set(self.rows)
        self.rows += [row for row in range(size) if row not in taken]
        self.ids = {row: id for id, row in enumerate(self.rows)}  # the other way

        # Sentinels such as <extra_id_0>, and the spare rows that round T5's table up.
        written = {*spelt, controls.start_of_text}
        self.silent = [id for id, row in enumerate(self.rows) if id >= FIRST_WORD and row not in written]
        self.names = ["", UNKNOWN, "", ""] + [spelt.get(row, f"\0{row}\0") for row in self.rows[FIRST_WORD:]]

    def _unknown_row(self, description: dict[str, Any]) -> int | None:
        model = description["model"]
        if model.get("unk_id") is not None:
            return model["unk_id"]
        spelling = model.get("unk_token") or UNKNOWN
        return model["vocab"].get(spelling) if isinstance(model["vocab"], dict) else None

    def control_spellings(self) -> dict[str, str]:
        """By the names that transformers has for their roles."""
        rows = self.rows
        roles = {
            "pad_token": rows[PAD],
            "unk_token": rows[UNK],
            "bos_token": self._start_of_text,
            "eos_token": rows[EOS],
        }
        return {role: self._special[row] for role, row in roles.items() if row in self._special}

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

    @cached_property
    def exact_texts(self) -> list[str]:
        """As `texts`, but a byte that is only a part of a character is kept, as `surrogateescape` keeps it."""
        texts = list(self.texts)
        for id, name in enumerate(self.names):
            if "\ufffd" in texts[id] and _BYTES.keys() >= set(name):
                texts[id] = bytes(_BYTES[each] for each in name).decode("utf-8", "surrogateescape")
        return texts

    def as_read(self, text: str, unknown: str) -> str:
        """The text as its pieces spell it, with `unknown` for an unknown piece. T5 reads 10⁹ as 109."""
        texts = (unknown if piece.id == UNK else self.exact_texts[piece.id] for piece in self.encode(text))
        return "".join(texts).encode("utf-8", "surrogateescape").decode("utf-8", "replace").strip()
