"""Weights under the names that transformers gives them."""

import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from sumtk.core.errors import SumtkError, is_out_of_memory
from sumtk.core.hub_cache import fetch_again

EMBEDDINGS, OUTPUT_LAYER = "shared.weight", "lm_head.weight"
_ALSO_EMBEDDINGS = ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight", OUTPUT_LAYER)


class _Weights(Mapping[str, Tensor]):
    def __init__(self, readers: dict[str, Callable[[], Tensor]]) -> None:
        self._readers = readers

    def __getitem__(self, name: str) -> Tensor:
        return self._readers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)


def _in_safetensors(path: Path) -> dict[str, Callable[[], Tensor]]:
    """Each is mapped into memory when it is asked for, and takes none once it is dropped."""

    def read(name: str) -> Tensor:
        with safe_open(path, "pt") as file:
            return file.get_tensor(name)

    try:
        with safe_open(path, "pt") as file:
            return {name: partial(read, name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise SumtkError(f"{path} is cut short or is not a safetensors file. {fetch_again(path)}") from error


def _in_pickle(path: Path) -> dict[str, Callable[[], Tensor]]:
    """Only tensors are made of it, so it can run no code."""
    refusal = SumtkError(f"{path} is cut short, or holds more than tensors. {fetch_again(path)}")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except Exception as error:  # a damaged pickle fails in many ways
        if is_out_of_memory(error):
            raise
        raise refusal from error
    if not isinstance(content, dict) or not all(isinstance(each, Tensor) for each in content.values()):
        raise refusal
    return {str(name): tensor.detach for name, tensor in content.items()}


def read_weights(files: Sequence[Path]) -> Mapping[str, Tensor]:
    """A tied table is stored under any one of its names, and given as `EMBEDDINGS`."""
    readers: dict[str, Callable[[], Tensor]] = {}
    for path in files:
        found = _in_pickle(path) if path.suffix == ".bin" else _in_safetensors(path)
        readers |= {name.removeprefix("model."): read for name, read in found.items()}
    for name in _ALSO_EMBEDDINGS:
        if name in readers:
            readers.setdefault(EMBEDDINGS, readers[name])
    return _Weights(readers)


def has_own_output_layer(weights: Mapping[str, Tensor]) -> bool:
    """The weights decide this, since config.json has said it in different ways over the years."""
    return OUTPUT_LAYER in weights and not torch.equal(weights[OUTPUT_LAYER], weights[EMBEDDINGS])
