"""Additive scores for training on a CPU, in blocks that stay in its cache.

The scores are v . sigmoid(q_t + k_s + c_{t,s} w), where the term with the coverage c may be missing. The sigmoids
[B, T, S, width] are far too many to keep, so the backward pass works each block out again.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sumtk.models.attention.base import at_least_float32
from sumtk.models.reuse import Notes, once, reused

_BLOCK = 1 << 18  # elements, for each thread
_LARGEST_KEY = 40  # so that a query of twice this saturates the sigmoid, and its exponential still fits in float32


class _Terms(NamedTuple):
    queries: Tensor  # [B, T, width]
    keys: Tensor  # [B, S, width]
    covered: Tensor | None  # [B, T, S]
    coverage: Tensor | None  # [width]
    key_factors: Tensor | None  # exp(-keys), if they are to be used


def _sigmoids(terms: _Terms) -> Iterator[tuple[tuple[slice, slice], Tensor]]:
    """Each block's sources and steps, and its sigmoids, which the next block overwrites.

    1 / (1 + exp(-q) exp(-k)) takes half the time of sigmoid(q + k), since no exponential is left inside the block.
    """
    queries, keys, covered, coverage, key_factors = terms
    if key_factors is not None:
        queries = queries.neg().clamp_(-2 * _LARGEST_KEY, 2 * _LARGEST_KEY).exp_()
        keys = key_factors
    count, steps, _ = queries.shape
    rows = max(1, _BLOCK * torch.get_num_threads() // keys[0].numel())
    block_steps = min(steps, rows)
    block_sources = rows // block_steps
    queries = queries[:, :, None]
    keys = keys[:, None]
    one = keys.new_ones(())
    block = keys.new_empty(0)
    for source, step in product(range(0, count, block_sources), range(0, steps, block_steps)):
        at = slice(source, source + block_sources), slice(step, step + block_steps)
        block.resize_(0)  # which keeps its memory
        if key_factors is not None:
            yield at, torch.addcmul(one, queries[at], keys[at[0]], out=block).reciprocal_()
            continue
        torch.add(queries[at], keys[at[0]], out=block)
        if covered is not None and coverage is not None:
            block.addcmul_(covered[at][..., None], coverage)
        yield at, block.sigmoid_()


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, notes: Notes, vector: Tensor, *parts: Any) -> Tensor:
        terms = _Terms(*parts)
        ctx.save_for_backward(vector, *terms)
        ctx.notes = notes
        scores = vector.new_empty(*terms.queries.shape[:2], terms.keys.size(1))
        for at, block in _sigmoids(terms):
            torch.mv(block.view(-1, len(vector)), vector, out=scores[at].view(-1))
        return scores

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        """Every gradient but the vector's own has the vector as a factor, which comes in after the sums."""
        of_scores = gradients[0].contiguous()
        vector, *parts = ctx.saved_tensors
        terms = _Terms(*parts)
        if ctx.notes.total is None:
            ctx.notes.total = torch.zeros_like(terms.keys)
        of_keys = ctx.notes.total
        of_vector = torch.zeros_like(vector)
        of_queries = vector.new_empty(terms.queries.shape)
        of_covered = torch.empty_like(of_scores)
        of_coverage = torch.zeros_like(vector)
        for at, block in _sigmoids(terms):
            flat = block.view(-1, len(vector))
            incoming = of_scores[at]
            of_vector.addmv_(flat.T, incoming.view(-1))
            torch.ops.aten.sigmoid_backward.grad_input(incoming[..., None], block, grad_input=block)
            torch.sum(block, 2, out=of_queries[at])
            of_keys[at[0]].addcmul_(block.sum(1) if block.size(1) > 1 else block[:, 0], vector)
            if terms.covered is not None and terms.coverage is not None:
                torch.mv(flat, vector * terms.coverage, out=of_covered[at].view(-1))
                of_coverage.addmv_(flat.T, terms.covered[at].reshape(-1))
        with_coverage = (None, None) if terms.covered is None else (of_covered, of_coverage * vector)
        return None, of_vector, of_queries * vector, None, *with_coverage, None


def _key_factors(keys: Tensor) -> Tensor | None:
    negated = at_least_float32(keys.detach()).neg()
    lowest, highest = negated.aminmax()
    return negated.exp_() if max(-lowest, highest) <= _LARGEST_KEY else None


def blockwise_scores(
    vector: Tensor, queries: Tensor, keys: Tensor, covered: Tensor | None = None, coverage: Tensor | None = None
) -> Tensor:
    """[B, T, S]. The shapes of the arguments are those of `_Terms`."""
    factors = once("factors", keys, lambda: _key_factors(keys)) if covered is None else None
    keys, notes = reused(keys)
    return _Scores.apply(notes, vector, queries.to(keys.dtype), keys, covered, coverage, factors)
