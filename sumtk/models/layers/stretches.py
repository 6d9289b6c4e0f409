"""An LSTM over a long source, a stretch of steps at a time, for training on a CPU.

In one call, oneDNN asks for buffers so large that they come fresh from the system in every update, and their page
faults can cost more than the arithmetic. A stretch's buffers are small enough for the allocator to reuse.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

_TOKENS = 1600  # in a stretch, over all rows
_LSTM = 2  # oneDNN's number for it


def suits_stretches(inputs: Tensor) -> bool:
    has_kernel = inputs.is_cpu and inputs.dtype == torch.float32 and torch.backends.mkldnn.is_available()
    return has_kernel and torch.is_grad_enabled() and inputs.size(0) * inputs.size(1) >= 2 * _TOKENS


def lstm_in_stretches(inputs: Tensor, weights: Sequence[Tensor]) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """What an `nn.LSTM` of one layer gives for `inputs` [B, S, width]. `weights` are its parameters, in their order."""
    size = weights[1].size(1)
    stretches = inputs.transpose(0, 1).contiguous().split(max(1, _TOKENS // len(inputs)))
    directions = []
    last_hidden = []
    last_cells = []
    for first in range(0, len(weights), 4):
        backwards = first > 0
        hidden = cell = inputs.new_zeros(len(inputs), size)
        outputs = []
        for stretch in reversed(stretches) if backwards else stretches:
            output, hidden, cell, _ = torch.ops.aten.mkldnn_rnn_layer(
                stretch, *weights[first : first + 4], hidden, cell,
                reverse=backwards, batch_sizes=[], mode=_LSTM, hidden_size=size, num_layers=1,
                has_biases=True, bidirectional=False, batch_first=False, train=True,
            )  # fmt: skip
            outputs.append(output)
        directions.append(torch.cat(outputs[::-1] if backwards else outputs).transpose(0, 1))
        last_hidden.append(hidden)
        last_cells.append(cell)
    return torch.cat(directions, dim=-1), (torch.stack(last_hidden), torch.stack(last_cells))
