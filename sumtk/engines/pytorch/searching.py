"""From a batch to hypotheses, as the options say."""

from collections.abc import Sequence

import numpy as np
import torch

from sumtk.data.vocabulary import BOS, EOS, PAD
from sumtk.engines.pytorch.beam import beam_search
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.pytorch.graphed import SearchGraphs
from sumtk.engines.pytorch.sampling import sample
from sumtk.engines.pytorch.state_check import check_state
from sumtk.engines.search.constraints import (
    Constraint,
    FromStepScorer,
    MinimumLength,
    NoRepeatedNgram,
    StepScorer,
    UnknownPenalty,
)
from sumtk.engines.search.extractive import source_bonuses
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.models.base import Model
from sumtk.models.contract import Memory, Output
from sumtk.models.nest import select_rows
from sumtk.models.search_options import SearchOptions


@torch.no_grad()
def search(
    models: Sequence[Model],
    memories: Sequence[Memory],
    options: SearchOptions,
    scorers: Sequence[Constraint | StepScorer] = (),
    numbers: Sequence[int] | None = None,
    graphs: SearchGraphs | None = None,
) -> list[list[Hypothesis]]:
    """`numbers` name the sources. Each one's draws follow from its number and the seed, whatever its neighbours.

    `graphs` keeps CUDA graphs from one call to the next, if the options ask for them.
    """
    source = memories[0].ids
    for model, memory in zip(models, memories, strict=True):
        check_state(model, memory, options.nbest if options.sampling else options.beam)
    constraints = [each if isinstance(each, Constraint) else FromStepScorer(each) for each in scorers]
    constraints.append(MinimumLength(options.min_len))
    if options.unkpen:
        constraints.append(UnknownPenalty(options.unkpen))
    if options.no_repeat_ngram_size:
        constraints.append(NoRepeatedNgram(options.no_repeat_ngram_size, models[0].vocabulary.sentence_marks))
    if any(options.extractive_weights):
        constraints.append(source_bonuses(source, options.extractive_weights))
    if options.cuda_graphs and not options.sampling:
        return (graphs or SearchGraphs(source.device)).search(models, memories, constraints, options)
    ensemble = Ensemble(models, memories, constraints, options.shortlist)
    if not options.sampling:
        return beam_search(ensemble, options)

    shape = (options.nbest, options.max_len)
    uniforms = [np.random.default_rng([options.seed, each]).random(shape) for each in numbers or range(len(source))]
    ids, log_probs = sample(ensemble, torch.from_numpy(np.stack(uniforms)).to(source.device), options)
    return [
        [_drawn(*each, options) for each in zip(*drawn, strict=True)]
        for drawn in zip(ids.tolist(), log_probs.tolist(), strict=True)
    ]


def _drawn(ids: list[int], log_prob: float, options: SearchOptions) -> Hypothesis:
    words = [each for each in ids if each not in (PAD, EOS)]
    cut = EOS not in ids
    length = len(words) if cut else len(words) + 1
    return Hypothesis(words, log_prob, log_prob / options.penalty(length), cut)


def replay(model: Model, memory: Memory, summaries: torch.Tensor) -> Output:
    """The decoder's output as it wrote `summaries` [N, T]. Search keeps no attention; this gives it back on demand."""
    sources = torch.arange(len(memory.ids), device=summaries.device)
    state = select_rows(model.start(memory), sources.repeat_interleave(len(summaries) // len(sources)), len(sources))
    inputs = torch.cat([torch.full_like(summaries[:, :1], BOS), summaries[:, :-1]], dim=1)
    return model.decode(inputs, memory, state)[0]
