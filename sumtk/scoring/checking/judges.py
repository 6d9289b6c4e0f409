"""A judge is a model that gives the log-odds that a premise supports a claim. This file needs no torch."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sumtk.core.converted import converted, entry_of
from sumtk.core.errors import SumtkError, is_out_of_memory
from sumtk.core.hub import TOKENIZER
from sumtk.engines.onnx.network import usable_threads
from sumtk.models.runtime.onnx_graph import open_session

GRAPH = "judge.onnx"
_CONVERSION = 1  # goes up when converting.py gives other results
_LONGEST = 512  # tokens
_LONGEST_NAME_IN_LY = len("Kelly")
_QUESTION = 'Based on the paragraph above can we conclude that "{claim}"? OPTIONS: - Yes - No'  # one that Flan taught
Inputs = dict[str, list[int]]


class Published(NamedTuple):
    name: str
    revision: str | None = None
    is_asked: bool = False  # it answers a question with Yes or No, instead of classifying a pair


class Judge:
    """On a CPU, one of sumtk's own runs in int8. Any other runs in torch. Nothing is loaded until it is needed."""

    def __init__(self, model: Published, device: str, is_int8: bool) -> None:
        self.model = model
        self._device = device
        self.is_int8 = is_int8

    def odds(self, premise: str, claim: str) -> float:
        second = _QUESTION.format(claim=claim) if self.model.is_asked else claim
        texts = (f"{premise} {second}",) if self.model.is_asked else (premise, second)
        encoded = self._tokenizer.encode(*texts)
        return self._run({"input_ids": encoded.ids, "token_type_ids": encoded.type_ids})

    def is_name(self, word: str) -> bool:
        """Whether the tokenizer, whose ids go by frequency, learned the word with a capital sooner than without."""
        if word.endswith("ly") and len(word) > _LONGEST_NAME_IN_LY:  # an adverb, such as those that open sentences
            return False
        capital, small = (self._ids(f" {form}") for form in (word.capitalize(), word.lower()))
        if len(capital) != len(small):
            return len(capital) < len(small)
        return capital < small if len(capital) == 1 else len(capital) > 2

    @property
    def revision(self) -> str:
        return self.model.revision or self._in_torch.revision

    def load(self) -> None:
        _ = self._tokenizer, self._run

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        if self.is_int8:
            tokenizer = self._opened(lambda folder: Tokenizer.from_file(str(folder / TOKENIZER)))
        else:
            tokenizer = Tokenizer.from_str(self._in_torch.tokenizer)
        tokenizer.encode_special_tokens = True  # a literal [SEP] is text
        tokenizer.no_padding()
        longest = _LONGEST if self.is_int8 else self._in_torch.longest
        tokenizer.enable_truncation(longest, direction="left" if self.model.is_asked else "right")
        return tokenizer

    @cached_property
    def _run(self) -> Callable[[Inputs], float]:
        if not self.is_int8:
            return self._in_torch.odds
        session = self._opened(lambda folder: open_session(folder / GRAPH, usable_threads()))
        return lambda inputs: session.run(None, {"input_ids": np.array([inputs["input_ids"]], np.int64)})[0].item()

    @cached_property
    def _in_torch(self) -> Any:
        from sumtk.scoring.checking.networks import TorchJudge

        return TorchJudge(self.model, self._device)

    def _opened(self, read: Callable[[Path], Any]) -> Any:
        identity = ["judge", self.model.revision, _CONVERSION]
        folder = entry_of(self.model.name, identity)
        if not folder.is_dir():
            from sumtk.scoring.checking.converting import converter

            converted(self.model.name, identity, converter(self.model))
        try:
            return read(folder)
        except Exception as error:  # neither library has a class for its errors
            if is_out_of_memory(error):
                raise
            raise SumtkError(f"{folder} is damaged. Delete it, and the model will be converted again.") from error
