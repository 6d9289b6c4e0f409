"""Output heads: the only place with a vocabulary axis."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sumtk.data.vocabulary import EOS, PAD, UNK, Vocabulary
from sumtk.models.attention.base import at_least_float32, by_source
from sumtk.models.base import Memory, Output
from sumtk.models.columns import Columns
from sumtk.models.runtime.packing import Freezable, fixed_linear
from sumtk.models.softmax import target_log_probs

IMPOSSIBLE = -1e9  # finite, since -inf gives NaN gradients in logaddexp
_LEAST_MASS = 1e-30
_MOST_PACKED = 4  # output layers kept ready, one for each size of shortlist


class TargetScores(NamedTuple):
    target: Tensor  # [R]: the log-probability of each target
    uniform: Tensor  # [R]: the mean log-probability over the vocabulary, for label smoothing


class HeadCache(NamedTuple):
    """What a head works out once for a batch's search."""

    shared: Callable[[Tensor], Tensor] | None  # hidden -> logits of the columns that all sources have
    per_source: dict[str, Tensor]


def _rows(tensor: Tensor, real: Tensor) -> Tensor:
    return tensor.flatten(0, 1).index_select(0, real)


def _log_copy_mass(attention: Tensor, memory: Memory, targets: Tensor, real: Tensor) -> Tensor:
    """[R]: the log of the attention on the source positions that hold each target."""
    ids = memory.ids.masked_fill(~memory.mask, -1).float()  # a CPU compares floats far faster
    wanted = targets.reshape(len(ids), -1, 1).to(ids.dtype)
    holds = torch.eq(ids[:, None], wanted, out=ids.new_empty(0)).view(attention.shape)
    mass = _rows((attention * holds).sum(-1), real)
    return torch.where(_rows(holds.amax(-1), real) > 0, mass.clamp_min(_LEAST_MASS).log(), IMPOSSIBLE)


def _bind_copying(memory: Memory, columns: Columns) -> dict[str, Tensor]:
    at = columns.of(memory.ids.masked_fill(~memory.mask, PAD))
    positions = torch.arange(at.size(1), device=at.device).expand_as(at)
    first = at.new_zeros(len(at), columns.width).scatter_reduce_(1, at, positions, "amin", include_self=False)
    return {"column": at[:, None], "first": first.gather(1, at)[:, None]}


def _add_copies(log_probs: Tensor, attention: Tensor, log_share: Tensor, bound: HeadCache) -> Tensor:
    """Mix attention [B, K*T, S] into `log_probs` [B, K*T, width] in place, touching only the source's columns."""
    column, first = (bound.per_source[name].expand_as(attention) for name in ("column", "first"))
    mass = torch.zeros_like(attention).scatter_add_(2, first, attention).gather(2, first)
    return log_probs.scatter_(2, column, torch.logaddexp(log_probs.gather(2, column), mass.log() + log_share))


class Head(nn.Module):
    copies = False
    generates = True
    size: int

    def score(
        self, output: Output, memory: Memory, targets: Tensor, real: Tensor, shortlist: Tensor | None = None
    ) -> TargetScores:
        """For losses: the scores of those of `targets` [N, T] that the flat positions `real` pick."""
        raise NotImplementedError

    def bind(self, memory: Memory, columns: Columns) -> HeadCache:
        raise NotImplementedError

    def log_probs(self, output: Output, columns: Columns, bound: HeadCache) -> Tensor:
        """For search, without gradients: the next token's log-probabilities, [N*T, columns.width]."""
        raise NotImplementedError

    def copy_probability(self, output: Output) -> Tensor | None:
        """[N, T]: the share of each step's probability that goes to copying."""
        return None

    def start_from_frequencies(self, vocabulary: Vocabulary, pairs: int) -> None:
        pass


class SoftmaxHead(Head, Freezable):
    """A softmax over the vocabulary. `tied` shares an embedding's table, seen through `transform` if one is given."""

    def __init__(
        self, size: int, dim: int, tied: nn.Embedding | None = None, transform: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.size = size
        self.weight = tied.weight if tied else nn.Linear(dim, size, bias=False).weight
        self.bias = nn.Parameter(torch.zeros(size))
        self.transform = transform or nn.Identity()
        self._frozen = False
        self._packed: dict[int | None, Callable[[Tensor], Tensor]] = {}

    @torch.no_grad()
    def start_from_frequencies(self, vocabulary: Vocabulary, pairs: int) -> None:
        """Start as the unigram model of the targets, which saves the first updates from learning it."""
        counts = torch.tensor([0, pairs / 10, 0, pairs, *vocabulary.target_counts]) + 0.5
        self.bias.copy_(counts.log() - counts.log().mean())

    def freeze(self) -> None:
        self._frozen = True
        self._packed = {}

    def to_narrow(self) -> list[Tensor]:
        return [self.weight]

    def _layer(self, ids: Tensor | None) -> tuple[Tensor, Tensor]:
        if ids is None:
            return self.transform(self.weight), self.bias
        return self.transform(F.embedding(ids, self.weight)), self.bias[ids]

    def score(
        self, output: Output, memory: Memory, targets: Tensor, real: Tensor, shortlist: Tensor | None = None
    ) -> TargetScores:
        gold = _rows(targets, real)
        gold = gold.masked_fill(gold >= self.size, UNK)
        if shortlist is not None:
            gold = torch.searchsorted(shortlist, gold)
        weight, bias = self._layer(shortlist)
        return TargetScores(*target_log_probs(_rows(output.hidden, real), weight, bias, gold))

    def _shared_layer(self, ids: Tensor | None) -> Callable[[Tensor], Tensor]:
        if not self._frozen:
            weight, bias = self._layer(ids)
            return partial(F.linear, weight=weight, bias=bias)
        key = None if ids is None else len(ids)  # a shortlist's shared words follow from their number
        if key not in self._packed:
            if len(self._packed) >= _MOST_PACKED:
                del self._packed[next(iter(self._packed))]  # the oldest
            self._packed[key] = fixed_linear(*self._layer(ids), self._precision, output_layer=True)
        return self._packed[key]

    def bind(self, memory: Memory, columns: Columns) -> HeadCache:
        own: dict[str, Any] = {}
        if columns.ids is not None and columns.shared is not None:
            ids = columns.ids[:, len(columns.shared) :]
            unused = (ids == PAD) | (ids >= self.size)
            weight, bias = self._layer(ids.masked_fill(unused, PAD))
            own = {"weight": weight, "bias": bias.masked_fill(unused, -torch.inf)[:, None]}
        return HeadCache(self._shared_layer(columns.shared), own)

    def _softmax(self, output: Output, bound: HeadCache) -> Tensor:
        assert bound.shared
        logits = bound.shared(output.hidden.flatten(0, 1))
        if "weight" in bound.per_source:
            weight = bound.per_source["weight"]
            bias = bound.per_source["bias"]
            own = by_source(output.hidden, len(weight)) @ weight.mT + bias
            logits = torch.cat([logits, own.flatten(0, 1)], dim=1)
        logits = at_least_float32(logits)
        return torch.log_softmax(logits, -1, out=logits)

    def log_probs(self, output: Output, columns: Columns, bound: HeadCache) -> Tensor:
        log_probs = self._softmax(output, bound)
        missing = columns.width - log_probs.size(1)  # in an ensemble whose other members copy
        return F.pad(log_probs, (0, missing), value=-torch.inf) if missing else log_probs


class CopyHead(SoftmaxHead):
    """P(w) = g * softmax(w) + (1 - g) * the attention on w, with a learned gate g (See et al. 2017)."""

    copies = True

    def __init__(
        self, size: int, dim: int, gate_dim: int, tied: nn.Embedding | None = None, transform: nn.Module | None = None
    ) -> None:
        super().__init__(size, dim, tied, transform)
        self.gate = nn.Linear(gate_dim, 1)

    def _gate(self, output: Output) -> Tensor:
        return at_least_float32(self.gate(output.hidden if output.gate_input is None else output.gate_input))

    def copy_probability(self, output: Output) -> Tensor:
        return torch.sigmoid(-self._gate(output)[..., 0])

    def score(
        self, output: Output, memory: Memory, targets: Tensor, real: Tensor, shortlist: Tensor | None = None
    ) -> TargetScores:
        assert output.attention is not None
        scores = super().score(output, memory, targets, real, shortlist)
        gate = _rows(self._gate(output), real)[:, 0]
        generated = scores.target.masked_fill(_rows(targets, real) >= self.size, IMPOSSIBLE)
        copied = _log_copy_mass(output.attention, memory, targets, real)
        return TargetScores(
            torch.logaddexp(F.logsigmoid(gate) + generated, F.logsigmoid(-gate) + copied), scores.uniform
        )

    def bind(self, memory: Memory, columns: Columns) -> HeadCache:
        bound = super().bind(memory, columns)
        return HeadCache(bound.shared, bound.per_source | _bind_copying(memory, columns))

    def log_probs(self, output: Output, columns: Columns, bound: HeadCache) -> Tensor:
        assert output.attention is not None
        sources = len(bound.per_source["column"])
        gate = by_source(self._gate(output), sources)
        log_probs = by_source(super().log_probs(output, columns, bound), sources).add_(F.logsigmoid(gate))
        return _add_copies(log_probs, by_source(output.attention, sources), F.logsigmoid(-gate), bound).flatten(0, 1)


class PointerHead(Head):
    """Only copies (Vinyals et al. 2015). `Output.hidden` is [N, T, 1]: the log-odds of stopping against pointing."""

    copies = True
    generates = False

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def copy_probability(self, output: Output) -> Tensor:
        return torch.sigmoid(-output.hidden[..., 0])

    def score(
        self, output: Output, memory: Memory, targets: Tensor, real: Tensor, shortlist: Tensor | None = None
    ) -> TargetScores:
        assert output.attention is not None
        stop = _rows(output.hidden, real)[:, 0]
        pointed = F.logsigmoid(-stop) + _log_copy_mass(output.attention, memory, targets, real)
        target = torch.where(_rows(targets, real) == EOS, F.logsigmoid(stop), pointed)
        return TargetScores(target, target)  # with no vocabulary there is nothing to smooth towards

    def bind(self, memory: Memory, columns: Columns) -> HeadCache:
        return HeadCache(None, _bind_copying(memory, columns))

    def log_probs(self, output: Output, columns: Columns, bound: HeadCache) -> Tensor:
        assert output.attention is not None
        sources = len(bound.per_source["column"])
        stop = by_source(output.hidden, sources)
        log_probs = stop.new_full((*stop.shape[:2], columns.width), -torch.inf)
        log_probs[..., EOS] = F.logsigmoid(stop[..., 0])
        return _add_copies(log_probs, by_source(output.attention, sources), F.logsigmoid(-stop), bound).flatten(0, 1)


def make_head(
    size: int,
    dim: int,
    copy: bool,
    gate_dim: int | None = None,
    tied: nn.Embedding | None = None,
    transform: nn.Module | None = None,
) -> SoftmaxHead:
    """The head for hidden vectors of width `dim`. `gate_dim` is the width of `Output.gate_input`, if there is one."""
    return CopyHead(size, dim, gate_dim or dim, tied, transform) if copy else SoftmaxHead(size, dim, tied, transform)
