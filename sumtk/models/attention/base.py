"""The base of attention mechanisms. Queries of all K hypotheses meet their source's memory without repeating it."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from sumtk.models.nest import map_nest
from sumtk.models.reuse import looping, once, product


class Keys(NamedTuple):
    keys: Tensor  # [B, S, width], projected once
    values: Tensor  # [B, S, width]
    mask: Tensor  # [B, S]


class Attended(NamedTuple):
    context: Tensor  # [N, T, width]
    weights: Tensor  # [N, T, S]
    facts: dict[str, Tensor]


def at_least_float32(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def by_source(rows: Tensor, sources: int) -> Tensor:
    """[N, T, width] as [B, K*T, width]."""
    return rows.reshape(sources, -1, rows.size(-1))


def dot_scores(query: Tensor, keys: Tensor) -> Tensor:
    """[N, T, width] against [B, S, width] gives [N, T, S]."""
    return product(by_source(query, len(keys)), keys, transposed=True).view(*query.shape[:2], -1)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Weights [N, T, S] over the positions of `mask` [B, S]."""
    grouped = by_source(at_least_float32(scores), len(mask))
    # Adding is faster than filling, and free on the way back.
    barred = once("barred", mask, lambda: torch.where(mask[:, None], 0.0, -torch.inf))
    return (grouped + barred).softmax(-1).view(scores.shape)


def attend(scores: Tensor, source: Keys) -> Attended:
    weights = masked_softmax(scores, source.mask)
    context = product(by_source(weights, len(source.mask)).to(source.values.dtype), source.values)
    return Attended(context.view(*scores.shape[:2], -1), weights, {})


class Attention(nn.Module):
    """A mechanism writes `scores`, and `project` if it has key weights. One with a state writes `forward` too."""

    criteria: ClassVar[Mapping[str, float]] = {}  # loss terms that come with the mechanism

    def __init__(self, query_dim: int, memory_dim: int, dim: int) -> None:
        super().__init__()

    def __call__(self, query: Tensor, source: Keys, *rest: Any, **named: Any) -> Any:
        """A plug-in's own `forward` may expect a row of keys for each row of queries, so it gets that."""
        if not type(self).forward.__module__.startswith("sumtk.") and len(query) > len(source.mask):
            copies = len(query) // len(source.mask)
            source = map_nest(lambda tensor: tensor.repeat_interleave(copies, dim=0), source)
        with looping():  # even for one call: keys that are also the values then get a single gradient
            return super().__call__(query, source, *rest, **named)

    def project(self, states: Tensor) -> Tensor:
        return states

    def prepare(self, states: Tensor, mask: Tensor, values: Tensor | None = None) -> Keys:
        return Keys(self.project(states), states if values is None else values, mask)

    def scores(self, query: Tensor, keys: Tensor) -> Tensor:
        """Queries [B, T, width] against projected keys [B, S, width] give [B, T, S], unmasked.

        In search, T covers all the hypotheses of a source, so a query's score must not depend on its place in T.
        """
        raise NotImplementedError

    def forward(
        self, query: Tensor, source: Keys, state: Any = None, bias: Tensor | None = None
    ) -> tuple[Attended, Any]:
        """`state` is None at the start of a target. `bias` [N, T, S] is added to the scores."""
        scores = self.scores(by_source(query, len(source.mask)), source.keys).reshape(*query.shape[:2], -1)
        return attend(scores if bias is None else scores + bias, source), None
