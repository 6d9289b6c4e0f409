"""What the policy-gradient criteria share: drawing summaries, and scoring them again with gradients."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from sumtk.data.vocabulary import PAD
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.pytorch.searching import replay
from sumtk.engines.search.sampling import sample
from sumtk.models.search_options import SearchOptions
from sumtk.training.criteria.base import Step


@contextmanager
def _without_noise(model: nn.Module) -> Iterator[None]:
    """Draws must be scored by the very policy that made them.

    Scored under fresh dropout or latent noise, a bad draw is most easily made unlikely by making the model noisier,
    and training diverges.
    """
    training = model.training
    for module in model.modules():
        module.training = training and isinstance(module, nn.RNNBase)  # cuDNN has no backward pass in evaluation mode
    try:
        yield
    finally:
        model.train(training)


@contextmanager
def decoding(step: Step) -> Iterator[Ensemble]:
    """The step's model and sources, ready to decode, without noise or gradients."""
    with _without_noise(step.model), torch.no_grad():
        yield Ensemble([step.model], [step.memory])


def length_limit(step: Step) -> int:
    """Half as long again as the batch's longest reference."""
    return step.batch.targets.size(1) * 3 // 2


def draw(step: Step, count: int, prefixes: Tensor | None = None) -> Tensor:
    """`count` summaries of each source, [B, count, L]: ids, EOS, then PAD."""
    uniforms = torch.rand(len(step.batch), count, length_limit(step), device=step.batch.source.device)
    with decoding(step) as ensemble:
        return sample(ensemble, uniforms, SearchOptions(), prefixes)[0]


def policy_loss(step: Step, drawn: Tensor, advantages: Tensor) -> Tensor:
    """-sum of advantage * log P(token) over `drawn` [N, L], up to EOS. `advantages` is [N, L] or [N, 1]."""
    advantages = advantages.expand_as(drawn)
    length = int((drawn != PAD).sum(1).max())
    drawn = drawn[:, :length]
    advantages = advantages[:, :length]
    real = (drawn != PAD).flatten().nonzero()[:, 0]
    with _without_noise(step.model):
        scores = step.model.head.score(replay(step.model, step.memory, drawn), step.memory, drawn, real)
    return -(advantages.flatten()[real] * scores.target).sum()
