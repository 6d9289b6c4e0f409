"""A pretrained model's own tokenizer, applied word by word to an ordinary corpus."""

import dataclasses
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from sumtk.data.example import Example
from sumtk.data.segmenter import Segmenter
from sumtk.errors import SumtkError, import_extra
from sumtk.text.tokens import SENTENCE_MARKS, UNKNOWN

FOLDER = "pretrained"
_WHOLE = "\u2063"  # starts a unit that is a whole word, so that no piece of the tokenizer's can be taken for it


def from_pretrained(kind: str, name: str | Path, **settings: Any) -> Any:
    """`transformers.KIND.from_pretrained`, with its failures put plainly."""
    transformers = import_extra("transformers", "pretrained", "A pretrained model")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(str(name), **settings)
    except (OSError, ValueError) as error:
        raise SumtkError(
            f"Cannot load the pretrained model '{name}': {str(error).splitlines()[0]}\n"
            "Give --pretrained a name on the Hugging Face hub that this machine can reach, or a model's folder."
        ) from error


class PretrainedSegmenter(Segmenter):
    """Units are the tokenizer's pieces, of any kind: WordPiece, SentencePiece or byte BPE.

    Sentence marks, masked numbers and words that the tokenizer cannot spell stay whole, so that they can be copied
    and restored. `Batch.features["pretrained"]` holds each source unit's id in the pretrained model.
    """

    def __init__(self, name: str, saved: Path | None) -> None:
        source = saved / FOLDER if saved else name
        self.config = from_pretrained("AutoConfig", source)
        self.tokenizer = from_pretrained("AutoTokenizer", source)
        self.ids: dict[str, int] = self.tokenizer.get_vocab()
        self._pieces = lru_cache(1 << 18)(self._find_pieces)

    def save(self, folder: Path) -> None:
        self.config.save_pretrained(folder / FOLDER)
        self.tokenizer.save_pretrained(folder / FOLDER)

    def _tokenize(self, word: str) -> list[str]:
        return self.tokenizer.tokenize(" " + word, split_special_tokens=True)

    def _find_pieces(self, word: str) -> list[str]:
        if word == UNKNOWN or word in SENTENCE_MARKS:
            return [word]
        pieces = self._tokenize(word)
        return [_WHOLE + word] if "#" in word or not pieces or self.tokenizer.unk_token in pieces else pieces

    def split(self, word: str) -> list[str]:
        return self._pieces(word)

    def pretrained_id(self, unit: str) -> int:
        if unit.startswith(_WHOLE):  # a masked number is read as a number of its shape
            unit = next(iter(self._tokenize(unit[1:].replace("#", "1"))), UNKNOWN)
        return self.ids.get(unit, self.tokenizer.unk_token_id or 0)

    def segment(self, example: Example) -> tuple[Example, Sequence[int]]:
        origins = [at for at, word in enumerate(example.source) for _ in self.split(word)]
        segmented = dataclasses.replace(
            example,
            source=[unit for word in example.source for unit in self.split(word)],
            target=[unit for word in example.target for unit in self.split(word)],
            sentences=[example.sentences[at] for at in origins],
            tags={kind: [tags[at] for at in origins] for kind, tags in example.tags.items()},
        )
        return segmented, origins

    def features(self, example: Example) -> dict[str, list[int]]:
        return {"pretrained": [self.pretrained_id(unit) for unit in example.source]}

    def _continues(self, unit: str) -> bool:
        spell = self.tokenizer.backend_tokenizer.decoder.decode
        return unit in self.ids and (unit.startswith("##") or (unit.isalnum() and " " not in spell(["a", unit])))

    def join(self, units: list[str], source: Sequence[str]) -> tuple[list[str], Sequence[int]]:
        """Pieces that spell a word of the source become that word, with the punctuation and accents that it has."""
        known = {tuple(self.split(word)): word for word in reversed(source)}
        longest = max(map(len, known), default=0)
        words: list[str] = []
        starts, at = [], 0
        while at < len(units):
            ends = [
                end for end in range(at + 1, len(units) + 1) if end == len(units) or not self._continues(units[end])
            ]
            end = next(
                (end for end in reversed(ends) if end - at <= longest and tuple(units[at:end]) in known), ends[0]
            )
            if units[at] not in self.ids:
                end, word = at + 1, units[at].removeprefix(_WHOLE)
            else:
                spelt = self.tokenizer.convert_tokens_to_string(units[at:end]).replace("#", "")
                word = known.get(tuple(units[at:end])) or "".join(spelt.split())
            if word:
                words.append(word)
                starts.append(at)
            at = end
        return words, starts
