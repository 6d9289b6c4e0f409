"""A trial of the law that search relies on, for models that sumtk's own tests have not seen."""

from weakref import WeakSet

import torch

from sumtk.core.errors import SumtkError, is_out_of_memory
from sumtk.data.vocabulary import BOS, UNK
from sumtk.models.base import Memory, Model
from sumtk.models.nest import select_rows

_passed: WeakSet[Model] = WeakSet()
_CURE = (
    "Whatever decode remembers must be in the state that it returns, as tensors with a row for each hypothesis, "
    "and the memory has a row for each source. See docs/extending.md."
)


def check_state(model: Model, memory: Memory, width: int) -> None:
    """Refuse a plug-in whose output, with `width` hypotheses a source, would change when search moves them."""
    if model in _passed:
        return
    if any(type(module).__module__.split(".")[0] not in ("sumtk", "torch") for module in model.modules()):
        if width == 1 and len(memory.ids) == 1:  # nothing will move
            return
        try:
            alike = _follows_its_rows(model, memory, min(width, 2))
        except (RuntimeError, IndexError) as error:
            if is_out_of_memory(error):
                raise
            raise SumtkError(f"{type(model).__name__} fails when search moves its rows ({error}). {_CURE}") from error
        if not alike:
            raise SumtkError(f"{type(model).__name__} gives other results once search reorders its state. {_CURE}")
        if width == 1:  # a wider beam will need a trial of its own
            return
    _passed.add(model)


def _follows_its_rows(model: Model, memory: Memory, width: int) -> bool:
    """Decode a few made-up tokens twice: with the rows in place, and with the rows reversed half way."""
    device = memory.ids.device
    sources = len(memory.ids)
    count = sources * width
    in_place = torch.arange(count, device=device)
    # Ids of the sources themselves, in an order that differs from row to row.
    places = (in_place[:, None] + torch.arange(3, device=device)) % memory.mask.sum(1)[in_place // width, None]
    tokens = memory.ids[in_place // width].gather(1, places)
    if not model.head.copies:
        tokens = tokens.masked_fill(tokens >= len(model.vocabulary), UNK)
    tokens[1::2, 0] = UNK  # also if the source has only one word

    def last_hidden(rows: torch.Tensor) -> torch.Tensor:
        state = model.decode(memory.ids.new_full((sources, 1), BOS), memory, model.start(memory))[1]
        state = select_rows(state, in_place // width, sources)
        for at in range(2):
            state = model.decode(tokens[:, at, None], memory, state)[1]
        moved = memory
        if sources > 1:
            moved = select_rows(memory._replace(initial=None), rows[::width] // width, sources)
        hidden = model.decode(tokens[rows, 2:], moved, select_rows(state, rows, count))[0].hidden
        return hidden[rows].float()  # reversing twice restores the order

    expected = last_hidden(in_place)
    noise = (last_hidden(in_place) - expected).abs().max()  # of a model that draws at random even in evaluation
    rounding = 0.05 if torch.is_autocast_enabled(device.type) else 1e-4
    return bool((last_hidden(in_place.flip(0)) - expected).abs().max() <= 4 * noise + rounding * expected.abs().max())
