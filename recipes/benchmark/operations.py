"""The torch operations that one beam step dispatches on the path that CUDA takes. They can be counted on a CPU."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from sumtk.core.options import build
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import pad
from sumtk.data.example import Example
from sumtk.data.vocabulary import FIRST_WORD, Vocabulary
from sumtk.engines.pytorch.beam import STEPS_BETWEEN_CHECKS, beam_search
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.search.constraints import Barred, MinimumLength, NoRepeatedNgram, UnknownPenalty
from sumtk.engines.search.decoding import Constraint
from sumtk.engines.search.extractive import Extractive
from sumtk.engines.search.trail import Choice
from sumtk.models.search_options import SearchOptions

BEAM, SHORT, LONG = 12, 2 * STEPS_BETWEEN_CHECKS, 4 * STEPS_BETWEEN_CHECKS
WHAT_IS_COUNTED = f"""\
Operations that reach torch's dispatcher, without views, in a search with fixed shapes, beam {BEAM} and `--min-len`:
those of {LONG} steps less those of {SHORT}, for each step. The model is its `decode` and its head; a CPU takes more
operations for an LSTM cell than a GPU does. Bookkeeping is all the rest: constraints, choosing, reordering the model's
state, and the check after every {STEPS_BETWEEN_CHECKS} steps, with the {len(Choice._fields)} copies to the host that it
makes on a GPU. The NumPy by which the host finds the finished hypotheses in those copies is not counted."""


class Count(NamedTuple):
    model: float
    bookkeeping: float


class Counter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.total = 0
        self.in_model = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if not func.is_view and func is not torch.ops.aten._unsafe_view.default:
            self.total += 1
        return func(*args, **(kwargs or {}))

    def as_model(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def counted(*arguments: Any) -> Any:
            before = self.total
            result = function(*arguments)
            self.in_model += self.total - before
            return result

        return counted


@torch.no_grad()
def count(arch: str, shortlist: int = 0, constraints: Sequence[Constraint] = ()) -> Count:
    """With the architecture's own number of layers. Widths change no count, so they are small."""
    words = [f"w{number}" for number in range(60)]  # few enough for a CPU to use the plain topk, as a GPU does
    architecture = ARCHITECTURES[arch]
    model = architecture(build(architecture.Options, {"embed_dim": 16, "hidden_dim": 16}), Vocabulary(words)).eval()
    memory = model.encode(model.batcher()([Example(words[:size], [0] * size) for size in (5, 7)]))
    counter = Counter()
    model.decode = counter.as_model(model.decode)
    model.head.log_probs = counter.as_model(model.head.log_probs)

    def in_search(steps: int) -> Count:
        ensemble = Ensemble([model], [memory], [MinimumLength(steps), *constraints], shortlist)
        counter.total = counter.in_model = 0
        with counter:
            beam_search(ensemble, SearchOptions(beam=BEAM, max_len=steps), fixed_shapes=True)
        copies = len(Choice._fields) * steps // STEPS_BETWEEN_CHECKS  # on a CPU, `.cpu()` dispatches nothing
        return Count(counter.in_model, counter.total - counter.in_model + copies)

    return Count(
        *((more - fewer) / (LONG - SHORT) for more, fewer in zip(in_search(LONG), in_search(SHORT), strict=True))
    )


def main() -> None:
    cases = {f"`{arch}`": count(arch) for arch in ("s2s", "cross_s2s", "pointer_generator", "transformer")}
    cases["`cross_s2s`, with a shortlist"] = count("cross_s2s", shortlist=30)
    cases["`cross_s2s`, with barred numbers"] = count("cross_s2s", constraints=[Barred(pad([[FIRST_WORD], []]))])
    cases["`cross_s2s`, with trigram blocking"] = count("cross_s2s", constraints=[NoRepeatedNgram(3)])
    source = pad([[FIRST_WORD], [FIRST_WORD]])
    stored = [NoRepeatedNgram(1), UnknownPenalty(10), Extractive(source, (0.5, 0.5, 0, 0))]
    cases["`cross_s2s`, with the search that a small headline model stores"] = count("cross_s2s", constraints=stored)
    bonuses = Extractive(source, (1, 1, 1, 1))
    cases["`cross_s2s`, with all four `--extractive-weights`"] = count("cross_s2s", constraints=[bonuses])
    print("| Search | Model | Bookkeeping |\n|---|---:|---:|")
    for name, each in cases.items():
        print(f"| {name} | {each.model:g} | {each.bookkeeping:g} |")
    print(f"\n{WHAT_IS_COUNTED}")


if __name__ == "__main__":
    main()
