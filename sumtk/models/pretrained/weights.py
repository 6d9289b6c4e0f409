"""Weights under the names that transformers gives them."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from sumtk.core.errors import SumtkError
from sumtk.core.hub_cache import fetch_again

EMBEDDINGS, OUTPUT_LAYER = "shared.weight", "lm_head.weight"
_ALSO_EMBEDDINGS = ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight", OUTPUT_LAYER)


def read_weights(files: Sequence[Path]) -> dict[str, Tensor]:
    """Mapped into memory, not read. A tied table is stored under any one of its names, and given as `EMBEDDINGS`."""
    weights: dict[str, Tensor] = {}
    for path in files:
        try:
            weights |= {name.removeprefix("model."): tensor for name, tensor in load_file(path).items()}
        except SafetensorError as error:
            raise SumtkError(f"{path} is cut short or is not a safetensors file. {fetch_again(path)}") from error
    for name in _ALSO_EMBEDDINGS:
        if name in weights:
            weights.setdefault(EMBEDDINGS, weights[name])
    return weights


def has_own_output_layer(weights: dict[str, Tensor]) -> bool:
    """The weights decide this, since config.json has said it in different ways over the years."""
    return OUTPUT_LAYER in weights and not torch.equal(weights[OUTPUT_LAYER], weights[EMBEDDINGS])
