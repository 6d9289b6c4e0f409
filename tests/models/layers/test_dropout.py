import pytest
import torch

from sumtk.models.layers.dropout import drop


@pytest.mark.parametrize("probability", [0.1, 0.5, 0.99])
def test_every_place_is_dropped_at_the_rate_and_the_mean_is_kept(probability):
    torch.manual_seed(0)
    dropped = drop(torch.ones(400_001), probability)
    for place in range(4):  # the four that share a draw
        assert float((dropped[place::4] == 0).float().mean()) == pytest.approx(probability, abs=0.005)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - probability)], rel=1e-3)


def test_the_seed_decides_and_zero_draws_nothing():
    inputs = torch.randn(3, 50)
    with torch.random.fork_rng():
        first = drop(inputs, 0.5)
    assert torch.equal(drop(inputs, 0.0), inputs)
    assert torch.equal(drop(inputs, 0.5), first)
    assert not torch.equal(drop(inputs, 0.5), first)
