"""The export of a published T5 or BART. It holds one layer's weights at a time, so any size of model can be done."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from sumtk.core.registry import ARCHITECTURES
from sumtk.engines.onnx.export.writing import write
from sumtk.models.pretrained.published import Published


class _Untouched(TorchFunctionMode):
    """These models start their weights at zero, which would take the memory that they will never use here."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        return (torch.empty if func is torch.zeros else func)(*args, **(kwargs or {}))


@torch.random.fork_rng(devices=[])  # making a network draws its first weights
def write_published(published: Published, prompt: str | None, precision: str, folder: Path) -> None:
    with _Untouched():
        model = ARCHITECTURES.built_in(published.family).without_weights(published, prompt)
    model.import_weights(on_demand=True)
    search = model.published_search() | {"long": "whole"}
    write(published.family, model, model.text.pipeline, search, precision, folder)
