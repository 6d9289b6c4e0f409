"""Perplexity over the whole vocabulary, and ROUGE of decoded summaries. The processes share the work."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch

from sumtk.checkpoint import Checkpoint
from sumtk.options import build
from sumtk.scoring import Scorer
from sumtk.search.options import SearchOptions
from sumtk.search.run import search
from sumtk.training.batches import SplitBatches
from sumtk.training.tally import Tally
from sumtk.training.updater import Updater, seed_noise

_SAMPLES = 3


class Sample(NamedTuple):
    source: str
    reference: str
    summary: str


class Validation(NamedTuple):
    figures: dict[str, float]
    samples: list[Sample]

    def figure(self, metric: str) -> float:
        """Lower is better."""
        return self.figures[metric] if metric == "perplexity" else -self.figures[metric]


@torch.no_grad()
def validate(
    checkpoint: Checkpoint, updater: Updater, data: SplitBatches, update: int, interrupted: Callable[[], object]
) -> Validation | None:
    """None if any process was interrupted."""
    world, options, model, plain = data.world, data.options, checkpoint.model, checkpoint.pipeline.plain
    updater.objective.eval()
    world.share_buffers(model)
    search_options = build(SearchOptions, checkpoint.search | {"beam": options.valid_beam})
    tally, summaries = Tally(), {}
    with updater.autocast():
        for indices in data.own_share(data.usable):
            if interrupted():
                break
            seed_noise(world.device, options.seed, 0, int(indices[0]))
            tally.add(updater.objective(data.make(data.examples(indices)), update)[1])
        for indices in data.own_share(data.spread(options.valid_summaries)):
            if interrupted():
                break
            batch = data.make(data.examples(indices))
            for row, found in enumerate(search([model], [model.encode(batch)], search_options)):
                summaries[int(indices[row])] = plain(batch.words(row, found[0].ids)[0])
    if any(world.gather(bool(interrupted()))):
        return None

    figures = tally.take(world)
    figures["perplexity"] = math.exp(min(figures["nll"], 100))
    summaries = dict(sorted(pair for share in world.gather(summaries) for pair in share.items()))
    if not summaries:
        return Validation(figures, [])
    references = {at: [plain(words) for words in data.split.references(at)] for at in summaries}
    scorer = Scorer(checkpoint.pipeline.protocol)
    for measure in ("rouge1", "rouge2", "rougeL"):
        total = sum(scorer.pair(summary, references[at], measure) for at, summary in summaries.items())
        figures[measure] = 100 * total / len(summaries)
    figures["distinct"] = len(set(summaries.values())) / len(summaries)
    shown = list(summaries)[:: math.ceil(len(summaries) / _SAMPLES)]
    return Validation(figures, [Sample(plain(data.split[at].source), references[at][0], summaries[at]) for at in shown])
