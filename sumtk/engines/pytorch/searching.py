"""From a batch to hypotheses, as the options say."""

from collections.abc import Sequence

import torch

from sumtk.data.vocabulary import BOS
from sumtk.engines.engine import Rules
from sumtk.engines.pytorch.beam import beam_search
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.pytorch.graphed import SearchGraphs
from sumtk.engines.pytorch.state_check import check_state
from sumtk.engines.search.constraints import constraints_for
from sumtk.engines.search.decoding import Constraint
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.engines.search.sampling import drawn_hypotheses
from sumtk.models.base import Memory, Model, Output
from sumtk.models.nest import select_rows
from sumtk.models.search_options import SearchOptions


@torch.no_grad()
def search(
    models: Sequence[Model],
    memories: Sequence[Memory],
    options: SearchOptions,
    *,
    rules: Rules | None = None,
    extra: Sequence[Constraint] = (),
    numbers: Sequence[int] | None = None,
    graphs: SearchGraphs | None = None,
) -> list[list[Hypothesis]]:
    """`extra` are constraints beside those of the options and the rules. `numbers` name the sources, for sampling.

    `graphs` keeps CUDA graphs from one call to the next, if the options ask for them.
    """
    source = memories[0].ids
    for model, memory in zip(models, memories, strict=True):
        check_state(model, memory, options.nbest if options.sampling else options.beam)
    constraints = [*extra, *constraints_for(options, rules or Rules(), models[0].vocabulary, source)]
    if options.cuda_graphs and not options.sampling:
        return (graphs or SearchGraphs(source.device)).search(models, memories, constraints, options)
    ensemble = Ensemble(models, memories, constraints, options.shortlist)
    if options.sampling:
        return drawn_hypotheses(ensemble, options, numbers or range(len(source)))
    return beam_search(ensemble, options)


def replay(model: Model, memory: Memory, summaries: torch.Tensor) -> Output:
    """The decoder's output as it wrote `summaries` [N, T]. Search keeps no attention; this gives it back on demand."""
    sources = torch.arange(len(memory.ids), device=summaries.device)
    state = select_rows(model.start(memory), sources.repeat_interleave(len(summaries) // len(sources)), len(sources))
    inputs = torch.cat([torch.full_like(summaries[:, :1], BOS), summaries[:, :-1]], dim=1)
    return model.decode(inputs, memory, state)[0]
