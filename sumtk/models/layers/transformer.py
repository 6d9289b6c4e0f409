"""Transformer layers, normalised before each block, on torch's fused attention."""

from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F

from sumtk.core.errors import SumtkError
from sumtk.models.attention.base import by_source
from sumtk.models.history import History, extended, next_positions
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import add_sinusoids
from sumtk.models.layers.multi_head import KeyValue


class Shape(NamedTuple):
    width: int
    heads: int
    feed_forward: int
    dropout: float


class AttentionBlock(nn.Module):
    """Multi-head attention with its norm and its residual."""

    def __init__(self, shape: Shape, memory_dim: int | None = None) -> None:
        super().__init__()
        if shape.width % shape.heads:
            raise SumtkError(f"--heads {shape.heads} does not divide the model's width of {shape.width}.")
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.query = nn.Linear(shape.width, shape.width)
        self.output = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(memory_dim or shape.width, 2 * shape.width)
        self.dropout = Dropout(shape.dropout)

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def _add(self, states: Tensor, mixed: Tensor) -> Tensor:
        return states + self.dropout(self.output(mixed.transpose(1, 2).reshape(states.shape)))

    def project(self, states: Tensor) -> KeyValue:
        keys, values = self.key_value(states).chunk(2, dim=-1)
        return KeyValue(self._split(keys), self._split(values))

    def attend_to_self(self, states: Tensor, mask: Tensor) -> Tensor:
        normed = self.norm(states)
        mixed = F.scaled_dot_product_attention(self._split(self.query(normed)), *self.project(normed), mask)
        return self._add(states, mixed)

    def attend_to_past(self, states: Tensor, positions: Tensor, past: History | None) -> tuple[Tensor, History]:
        """The history holds the keys' heads, and then the values'."""
        normed = self.norm(states)
        past = extended(past, self.key_value(normed).unflatten(-1, (2 * self.heads, -1)).transpose(1, 2))
        keys, values = past.steps.chunk(2, dim=1)
        mixed = F.scaled_dot_product_attention(self._split(self.query(normed)), keys, values, past.visible(positions))
        return self._add(states, mixed), past

    def attend_to_source(self, states: Tensor, source: KeyValue, mask: Tensor, show: bool) -> tuple[Tensor, Any]:
        """With `show`, also the heads' mean weights [N, T, S]."""
        queries = self._split(by_source(self.query(self.norm(states)), len(mask)))
        allowed = mask[:, None, None]
        if not show:
            return self._add(states, F.scaled_dot_product_attention(queries, *source, allowed)), None
        weights = source.weights(queries, allowed, queries.size(-1) ** -0.5)
        mixed = weights.to(source.values.dtype) @ source.values
        return self._add(states, mixed), weights.mean(1).view(*states.shape[:2], -1)


def _feed_forward(shape: Shape) -> nn.Module:
    layers = nn.Linear(shape.width, shape.feed_forward), nn.ReLU(), nn.Linear(shape.feed_forward, shape.width)
    return nn.Sequential(nn.LayerNorm(shape.width), *layers, Dropout(shape.dropout))


class SourceConvolution(nn.Module):
    """Adds to each source position a linear map of itself and its two neighbours.

    To copy a phrase, the decoder must find the word after the one that it has just written. Attention alone takes
    many updates to learn which word that is. With this, each position holds the word before it from the start.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(width, width, kernel_size=3, padding=1)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return states + self.convolution((states * mask[..., None]).mT).mT


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.own = AttentionBlock(shape)
        self.feed_forward = _feed_forward(shape)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states = self.own.attend_to_self(states, mask[:, None, None])
        return states + self.feed_forward(states)


class _DecoderLayer(nn.Module):
    def __init__(self, shape: Shape, memory_dim: int) -> None:
        super().__init__()
        self.own = AttentionBlock(shape)
        self.source = AttentionBlock(shape, memory_dim)
        self.feed_forward = _feed_forward(shape)


class TransformerDecoder(nn.Module):
    """Its state is every layer's cached keys and values, or None at the start."""

    def __init__(self, shape: Shape, layers: int, embed_dim: int, memory_dim: int) -> None:
        super().__init__()
        self.enter = resize(embed_dim, shape.width)
        self.leave = resize(shape.width, embed_dim)
        self.layers: Any = nn.ModuleList(_DecoderLayer(shape, memory_dim) for _ in range(layers))
        self.norm = nn.LayerNorm(shape.width)
        self.dropout = Dropout(shape.dropout)

    def start_quiet(self) -> None:
        """A tied output layer would start out predicting each input word again, with logits of sqrt(width)."""
        nn.init.constant_(self.norm.weight, 0.3)

    def project(self, encoded: Tensor) -> list[KeyValue]:
        return [KeyValue(*map(Tensor.contiguous, layer.source.project(encoded))) for layer in self.layers]

    def forward(
        self, embedded: Tensor, source: list[KeyValue], mask: Tensor, past: list[History] | None
    ) -> tuple[Tensor, Tensor, list[History]]:
        """Hidden vectors as wide as the embeddings, the last layer's attention, and the new state."""
        positions = next_positions(past[0] if past else None, embedded.size(1), embedded.device)
        states = self.dropout(add_sinusoids(self.enter(embedded), positions))
        histories = []
        for number, layer in enumerate(self.layers):
            states, history = layer.own.attend_to_past(states, positions, past[number] if past else None)
            states, attention = layer.source.attend_to_source(states, source[number], mask, layer is self.layers[-1])
            states = states + layer.feed_forward(states)
            histories.append(history)
        return self.leave(self.norm(states)), attention, histories


def resize(before: int, after: int) -> nn.Module:
    return nn.Identity() if before == after else nn.Linear(before, after, bias=False)
