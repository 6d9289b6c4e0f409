"""Weights under the names that transformers gives them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from sumtk.core.errors import SumtkError
from sumtk.core.hub_cache import fetch_again

EMBEDDINGS, OUTPUT_LAYER = "shared.weight", "lm_head.weight"
_ALSO_EMBEDDINGS = ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight", OUTPUT_LAYER)


class _Weights(Mapping[str, Tensor]):
    """Each is mapped into memory when it is asked for, and takes none once it is dropped."""

    def __init__(self, places: dict[str, tuple[Path, str]]) -> None:
        self._places = places

    def __getitem__(self, name: str) -> Tensor:
        path, stored = self._places[name]
        with safe_open(path, "pt") as file:
            return file.get_tensor(stored)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def read_weights(files: Sequence[Path]) -> Mapping[str, Tensor]:
    """A tied table is stored under any one of its names, and given as `EMBEDDINGS`."""
    places: dict[str, tuple[Path, str]] = {}
    for path in files:
        try:
            with safe_open(path, "pt") as file:
                places |= {name.removeprefix("model."): (path, name) for name in file.keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise SumtkError(f"{path} is cut short or is not a safetensors file. {fetch_again(path)}") from error
    for name in _ALSO_EMBEDDINGS:
        if name in places:
            places.setdefault(EMBEDDINGS, places[name])
    return _Weights(places)


def has_own_output_layer(weights: Mapping[str, Tensor]) -> bool:
    """The weights decide this, since config.json has said it in different ways over the years."""
    return OUTPUT_LAYER in weights and not torch.equal(weights[OUTPUT_LAYER], weights[EMBEDDINGS])
