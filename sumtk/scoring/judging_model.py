"""A pretrained model that judges texts, for BERTScore and the checker: loading it, and feeding it in batches."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from sumtk.core.errors import OptionError, SumtkError, is_out_of_memory
from sumtk.core.hub import CONFIG, TOKENIZER, TOKENIZER_CONFIG, locate
from sumtk.models.runtime.devices import choose_device

_SMALL_FILES = [
    CONFIG, TOKENIZER, TOKENIZER_CONFIG, "special_tokens_map.json", "added_tokens.json", "vocab.json", "vocab.txt",
    "merges.txt", "*.model", "model.safetensors.index.json",
]  # fmt: skip
_BATCH_TOKENS = 2048  # with padding
_USUAL_LONGEST = 512  # for a model that states no limit


class JudgingModel:
    """Opening one reads only its small files, so that a model of no use is refused before its weights are fetched."""

    def __init__(self, name: str, flag: str, device: str, revision: str | None = None) -> None:
        self.name = name
        self._flag = flag
        self.device = choose_device(device)
        with self._loading():
            self._location = locate(name, revision, _SMALL_FILES)
            self.config = self._from_folder("AutoConfig")
            self.tokenizer = self._from_folder("AutoTokenizer")
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):  # which transformers makes of no files at all
            raise SumtkError(f"The model '{name}' has no tokenizer. Save one in its folder, or give another {flag}.")
        self.revision = (self._location.revision or "folder")[:8]
        self.longest = self._longest_input()

    def download(self) -> None:
        """Outside `_loading`, which would hide the hub's progress bar."""
        try:
            self._location.weight_files()
        except OptionError as error:
            error.flag = self._flag
            raise

    def load(self, auto_class: str) -> Any:
        """The model in float32, as `self.config` now describes it."""
        self.download()
        with self._loading():
            model, report = self._from_folder(
                auto_class,
                config=self.config,
                dtype=torch.float32,
                attn_implementation="eager",  # which every family has. Left open, config.json could name code to fetch
                weights_only=True,
                output_loading_info=True,
            )
        # transformers fills what is missing with random numbers. The vectors of tokens never pass the pooler.
        missing = sorted(key for key in report["missing_keys"] if auto_class != "AutoModel" or "pooler" not in key)
        if missing:
            raise SumtkError(f"The weights of '{self.name}' lack {missing[0]}. Give another {self._flag}.")
        return model.to(self.device).eval()

    def batches(self, encoded: Sequence[dict[str, list[int]]]) -> Iterator[tuple[list[int], dict[str, torch.Tensor]]]:
        """Inputs of like length, padded on the right, with their places in `encoded`."""
        order = sorted(range(len(encoded)), key=lambda index: -len(encoded[index]["input_ids"]))
        start = 0
        while start < len(order):
            longest = len(encoded[order[start]]["input_ids"])
            places = order[start : start + max(1, _BATCH_TOKENS // longest)]
            places = [index for index in places if len(encoded[index]["input_ids"]) >= 0.8 * longest]
            batch = {}
            for key in encoded[places[0]]:
                filler = (self.tokenizer.pad_token_id or 0) if key == "input_ids" else 0
                rows = [encoded[index][key] + [filler] * (longest - len(encoded[index][key])) for index in places]
                batch[key] = torch.tensor(rows, device=self.device)
            yield places, batch
            start += len(places)

    def _longest_input(self) -> int:
        stated = self.tokenizer.model_max_length  # huge where the tokenizer states none
        positions = getattr(self.config, "max_position_embeddings", 0)
        if stated < 1_000_000:
            return min(stated, positions) if positions > 0 else stated
        return min(_USUAL_LONGEST, positions - 2) if 0 < positions < _USUAL_LONGEST else _USUAL_LONGEST

    def _from_folder(self, auto_class: str, **settings: Any) -> Any:
        loader = getattr(transformers, auto_class)
        return loader.from_pretrained(self._location.folder, trust_remote_code=False, local_files_only=True, **settings)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Without transformers' reports on unused layers, and with errors that name this model's flag."""
        logs = transformers.logging
        verbosity = logs.get_verbosity()
        had_bars = logs.is_progress_bar_enabled()
        logs.set_verbosity_error()
        logs.disable_progress_bar()
        try:
            yield
        except OptionError as error:
            error.flag = self._flag
            raise
        except Exception as error:  # transformers and the libraries under it have no common class
            if isinstance(error, SumtkError) or is_out_of_memory(error):
                raise
            cause = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise SumtkError(f"Cannot load the model '{self.name}': {cause}\nGive another {self._flag}.") from error
        finally:
            logs.set_verbosity(verbosity)
            if had_bars:
                logs.enable_progress_bar()


def encodable(text: str) -> str:
    """A Python string may hold half of a surrogate pair, which tokenizers refuse."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)
