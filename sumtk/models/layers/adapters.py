"""Low-rank adapters (LoRA; Hu et al. 2022): a frozen weight W trains as W + (32 / rank) * up @ down."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sumtk.models.runtime.packing import Freezable, fixed_linear

_ALPHA = 32  # with this over the rank as the scale, one learning rate suits every rank


class AdaptableLinear(Freezable):
    """An affine map whose weights will be loaded, so it starts at zero."""

    def __init__(self, input_dim: int, output_dim: int, bias: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(output_dim, input_dim))
        self.bias = nn.Parameter(torch.zeros(output_dim)) if bias else None
        self.down: nn.Parameter | None = None
        self.up: nn.Parameter | None = None

    def add_adapter(self, rank: int) -> None:
        output_dim, input_dim = self.weight.shape
        self.down = nn.Parameter(torch.empty(rank, input_dim))
        self.up = nn.Parameter(torch.zeros(output_dim, rank))  # so that the adapter changes nothing at first
        nn.init.uniform_(self.down, -(input_dim**-0.5), input_dim**-0.5)

    def forward(self, inputs: Tensor) -> Tensor:
        if self.down is None or self.up is None:
            return F.linear(inputs, self.weight, self.bias)
        rows = inputs.flatten(0, -2)
        outputs = F.linear(rows, self.weight, self.bias)
        # In place, which spares a buffer as large as the outputs.
        outputs.addmm_(F.linear(rows, self.down), self.up.T.to(outputs.dtype), alpha=_ALPHA / len(self.down))
        return outputs.unflatten(0, inputs.shape[:-1])

    @torch.no_grad()
    def merge_adapter(self) -> None:
        if self.down is not None and self.up is not None:
            self.weight.addmm_(self.up, self.down, alpha=_ALPHA / len(self.down))
            self.down = None
            self.up = None

    def to_narrow(self) -> list[Tensor]:
        self.merge_adapter()
        return [self.weight]

    def freeze(self) -> None:
        """These are most of a large model's weights, so only the form that is multiplied by is kept."""
        if "forward" in vars(self):
            return
        self.merge_adapter()
        fixed = fixed_linear(self.weight, self.bias, self._precision, alone=True)
        self.forward = fixed  # type: ignore[method-assign, assignment]
        del self.weight


def train_adapters_only(model: nn.Module, rank: int) -> None:
    model.requires_grad_(False)
    for module in list(model.modules()):
        if isinstance(module, AdaptableLinear):
            module.add_adapter(rank)
