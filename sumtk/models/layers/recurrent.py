"""Single recurrent layers. States are [N, 1, H], so that one can serve as an attention query as it is."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sumtk.core.errors import SumtkError
from sumtk.data.batch import send
from sumtk.models.layers.dropout import drop
from sumtk.models.layers.stretches import lstm_in_stretches, suits_stretches
from sumtk.models.nest import map_nest
from sumtk.models.reuse import once, product, takes_notes
from sumtk.models.runtime.devices import HALVES
from sumtk.models.runtime.packing import Freezable, fixed_linear

LSTMState = tuple[Tensor, Tensor]
# What padding adds to each gate, in torch's order, so that the state passes through it untouched.
_HOLD = {"lstm": (-1e4, 1e4, 0.0, 0.0), "gru": (0.0, 1e4, 0.0)}


def direction_width(hidden_dim: int) -> int:
    if hidden_dim % 2:
        raise SumtkError(f"--hidden-dim must be even, since the encoder's two directions share it, not {hidden_dim}.")
    return hidden_dim // 2


class _Recurrence(nn.Module):
    """Stays in float32 under autocast: rounding adds up along a sequence, and not every fused kernel takes bf16."""

    def __call__(self, *inputs: Any) -> Any:
        device = inputs[0].device.type
        if device == "meta" or not torch.is_autocast_enabled(device):
            return super().__call__(*inputs)
        with torch.autocast(device, enabled=False):
            return super().__call__(*map_nest(lambda each: each.float() if each.is_floating_point() else each, inputs))


class Encoded(NamedTuple):
    states: Tensor  # [B, S, 2H], zero at padding
    final: Tensor  # [B, 1, 2H]: the forward state at the last real token, and the backward state at the first
    cell: Tensor  # [B, 1, 2H]: likewise for an LSTM's cells; `final` again for a GRU


class Encoder(_Recurrence):
    """One LSTM or GRU layer over padded rows, with `hidden_dim` units in each direction."""

    def __init__(
        self, kind: Literal["lstm", "gru"], input_dim: int, hidden_dim: int, bidirectional: bool = True
    ) -> None:
        super().__init__()
        self.kind = kind
        layer = nn.LSTM if kind == "lstm" else nn.GRU
        self.rnn = layer(input_dim, hidden_dim, batch_first=True, bidirectional=bidirectional)

    def forward(self, inputs: Tensor, mask: Tensor, lengths: Tensor) -> Encoded:
        known = not lengths.is_meta  # a CUDA graph serves batches of any lengths, so it is given none
        if known and int(lengths.min()) == inputs.size(1):
            states, last = self._run(inputs, list(self.rnn.parameters())) if inputs.is_cpu else self.rnn(inputs)
        else:
            states, last = self.run_packed(inputs, lengths) if known and inputs.is_cuda else self.run_held(inputs, mask)
            states = states * mask[..., None]
        size = self.rnn.hidden_size
        ends = (mask.sum(1) - 1).view(-1, 1, 1).expand(-1, 1, size)
        final = torch.cat([states[..., :size].gather(1, ends), states[:, :1, size:]], dim=-1)
        return Encoded(states, final, last[1].transpose(0, 1).reshape(final.shape) if self.kind == "lstm" else final)

    def run_packed(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Any]:
        """Sorts the rows itself, because packing unsorted ones makes the host wait for the device."""
        lengths, order = lengths.sort(descending=True)
        order, back = send(torch.stack([order, order.argsort()]), inputs.device)
        states, last = self.rnn(pack_padded_sequence(inputs[order], lengths, batch_first=True))
        states = pad_packed_sequence(states, batch_first=True, total_length=inputs.size(1))[0]
        return states[back], map_nest(lambda part: part[:, back], last)

    def run_held(self, inputs: Tensor, mask: Tensor) -> tuple[Tensor, Any]:
        """The result of packing, from the CPU's fused kernel, which packed input cannot use.

        One more input, set at padding, shuts the gates there: the forward direction carries its last real cell to
        the end, and the backward direction meets its first real token with a state of zero.
        """
        rnn = self.rnn
        hold = torch.cat([inputs.new_full((rnn.hidden_size, 1), each) for each in _HOLD[self.kind]])
        weights = [
            torch.cat([weight, hold], dim=1) if name.startswith("weight_ih") else weight
            for name, weight in rnn.named_parameters()
        ]
        return self._run(torch.cat([inputs, ~mask[..., None]], dim=-1), weights)

    def _run(self, inputs: Tensor, weights: list[Tensor]) -> tuple[Tensor, Any]:
        rnn = self.rnn
        if self.kind == "lstm" and suits_stretches(inputs):
            return lstm_in_stretches(inputs, weights)
        zeros = inputs.new_zeros(2 if rnn.bidirectional else 1, len(inputs), rnn.hidden_size)
        if self.kind == "gru":
            return torch.gru(inputs, zeros, weights, True, 1, 0.0, self.training, rnn.bidirectional, True)
        states, *last = torch.lstm(
            inputs, (zeros, zeros), weights, True, 1, 0.0, self.training, rnn.bidirectional, True
        )
        return states, last


class LSTM(_Recurrence, Freezable):
    """A decoder layer: one fused call for a whole target, and a cell for a single step."""

    def __init__(self, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.rnn: Any = nn.LSTM(input_dim, hidden_dim, batch_first=True)
        self._gates: Callable[[Tensor], Tensor] | None = None

    def _joined(self) -> tuple[Tensor, Tensor]:
        """The weight and the bias that give the gates from [input; state]."""
        input_weight, state_weight, input_bias, state_bias = self.rnn.parameters()
        return torch.cat([input_weight, state_weight], dim=1), input_bias + state_bias

    def freeze(self) -> None:
        if self.rnn.weight_ih_l0.is_cpu and self._precision not in HALVES:
            self._gates = fixed_linear(*self._joined(), self._precision)

    def forward(self, inputs: Tensor, state: LSTMState) -> tuple[Tensor, LSTMState]:
        hidden, cell = state
        if inputs.size(1) > 1:
            first = tuple(part.transpose(0, 1).contiguous() for part in state)
            outputs, (hidden, cell) = self.rnn(inputs, first)
            return outputs, (hidden.transpose(0, 1), cell.transpose(0, 1))
        if self._gates:
            enter, keep, candidate, show = self._gates(torch.cat([inputs, hidden], dim=-1)).chunk(4, dim=-1)
            cell = torch.addcmul(keep.sigmoid_() * cell, enter.sigmoid_(), candidate.tanh())
            hidden = show.sigmoid_() * cell.tanh()
        elif takes_notes(inputs):
            weight, bias = once("joined", self, self._joined)
            gates = product(torch.cat([inputs, hidden], dim=-1).squeeze(1), weight, transposed=True) + bias
            enter, keep, candidate, show = gates.unsqueeze(1).chunk(4, dim=-1)
            cell = torch.addcmul(keep.sigmoid() * cell, enter.sigmoid(), candidate.tanh())
            hidden = show.sigmoid() * cell.tanh()
        else:
            step = torch.lstm_cell(inputs[:, 0], (hidden[:, 0], cell[:, 0]), *self.rnn.parameters())
            hidden = step[0][:, None]
            cell = step[1][:, None]
        return hidden, (hidden, cell)


class GRU(_Recurrence, Freezable):
    def __init__(self, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.rnn: Any = nn.GRU(input_dim, hidden_dim, batch_first=True)
        self._maps: tuple[Callable[[Tensor], Tensor], ...] = ()  # of the input and of the state, once frozen

    def freeze(self) -> None:
        input_weight, state_weight, input_bias, state_bias = self.rnn.parameters()
        if input_weight.is_cpu and self._precision not in HALVES:
            self._maps = (
                fixed_linear(input_weight, input_bias, self._precision),
                fixed_linear(state_weight, state_bias, self._precision),
            )

    def _frozen_step(self, inputs: Tensor, state: Tensor) -> Tensor:
        of_input, of_state = self._maps
        reset, update, candidate = of_input(inputs).chunk(3, dim=-1)
        state_reset, state_update, state_candidate = of_state(state).chunk(3, dim=-1)
        candidate = torch.addcmul(candidate, (reset + state_reset).sigmoid_(), state_candidate).tanh_()
        return torch.addcmul(candidate, (update + state_update).sigmoid_(), state - candidate)

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        if inputs.size(1) > 1:
            outputs, last = self.rnn(inputs, state.transpose(0, 1).contiguous())
            return outputs, last.transpose(0, 1)
        if self._maps:
            state = self._frozen_step(inputs, state)
        else:
            state = torch.gru_cell(inputs[:, 0], state[:, 0], *self.rnn.parameters())[:, None]
        return state, state


class LSTMStack(nn.Module):
    """LSTM layers with dropout between them. The state is a list with one entry a layer."""

    def __init__(self, input_dim: int, hidden_dim: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(LSTM(hidden_dim if number else input_dim, hidden_dim) for number in range(layers))
        self.dropout = dropout

    def forward(self, inputs: Tensor, state: list[LSTMState]) -> tuple[Tensor, list[LSTMState]]:
        states: list[LSTMState] = []
        for layer, before in zip(self.layers, state, strict=True):
            inputs, after = layer(drop(inputs, self.dropout) if states and self.training else inputs, before)
            states.append(after)
        return inputs, states


def shifted(first: Tensor, states: Tensor) -> Tensor:
    """The state before each step, given the state before the first [N, 1, H] and the states after each [N, T, H]."""
    return first if states.size(1) == 1 else torch.cat([first, states[:, :-1]], dim=1)
