"""The loop round the beam step that suits a GPU, and the choice between it and the CPU's."""

from collections.abc import Callable, Sequence
from functools import partial

import torch

from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.search.beam import Beam, beam_step, first_step, with_narrowing
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.engines.search.trail import Choice, Trail
from sumtk.models.history import reserve
from sumtk.models.search_options import SearchOptions

STEPS_BETWEEN_CHECKS = 4
_STEPS_RESERVED = 64  # at a time, so that a large --max-len costs no memory until it is reached

Step = Callable[[Beam], tuple[Beam, Choice]]


def beam_search(ensemble: Ensemble, options: SearchOptions, fixed_shapes: bool | None = None) -> list[list[Hypothesis]]:
    """The `nbest` best summaries of each source. `nbest` plays no part in the search, so never changes the first.

    A CPU is quickest if sources leave the batch once they are done. A GPU is quickest if it is seldom asked about that,
    so there the batch keeps its shape. `fixed_shapes` overrides that choice, and the results are the same either way.
    """
    if fixed_shapes is None:
        fixed_shapes = not ensemble.sources.is_cpu
    if not fixed_shapes:
        return with_narrowing(ensemble, options)
    beam, choice = first_step(ensemble, options.beam, options.max_len)
    return with_fixed_shapes(partial(beam_step, ensemble, width=options.beam), beam, choice, options)


def with_fixed_shapes(step: Step, beam: Beam, choice: Choice, options: SearchOptions) -> list[list[Hypothesis]]:
    """Go on from the first step's `beam` and `choice`. The beam changes shape only when it gets more room."""
    trail = Trail(len(choice.ids), options)
    unread = [choice]
    for length in range(1, options.max_len):
        if length % STEPS_BETWEEN_CHECKS == 0:
            _read(unread, trail)
            unread = []
            if trail.done.all():
                return trail.results()
        if length % _STEPS_RESERVED == 1:
            beam = reserve(beam, min(_STEPS_RESERVED, options.max_len - length))
        beam, choice = step(beam)
        unread.append(choice)
    _read(unread, trail)
    return trail.results()


def _read(choices: Sequence[Choice], trail: Trail) -> None:
    """Bring several steps' choices to the host together. This waits for the device."""
    parts = [torch.stack(part).cpu().numpy() for part in zip(*choices, strict=True)]
    for choice in zip(*parts, strict=True):
        trail.add(Choice(*choice))
