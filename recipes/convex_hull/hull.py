"""The convex-hull task of Vinyals et al. 2015, built on sumtk from outside: real-valued inputs and no text.

A model needs only to give sumtk a `Memory` and `Output`s. The head then scores it, and the search decodes it.
The points are synthetic: uniform in the unit square. Adam takes the place of the paper's SGD.
"""

import argparse
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from sumtk.plugin import (
    BOS,
    EOS,
    FIRST_WORD,
    PAD,
    Memory,
    Model,
    Output,
    PointerCore,
    PointerHead,
    SearchOptions,
    Vocabulary,
    search,
)


def hulls(points: Tensor) -> Tensor:
    """For points [B, n, 2]: ids that run counter-clockwise from the first hull point back to it, then EOS and PAD."""
    count, n, _ = points.shape
    x, y = (points[:, None] - points[:, :, None]).double().unbind(-1)  # [B, from, to]
    all_on_the_left = (x[..., None] * y[:, :, None] - y[..., None] * x[:, :, None] >= 0).all(-1)
    is_edge = (all_on_the_left & ~torch.eye(n, dtype=torch.bool)).long()
    following, corners = is_edge.argmax(-1), is_edge.sum((1, 2))[:, None]
    path = [is_edge.amax(-1).argmax(-1)]
    for _ in range(n + 1):
        path.append(following[torch.arange(count), path[-1]])
    steps = torch.arange(n + 2)
    return (torch.stack(path, 1) + FIRST_WORD).masked_fill(steps > corners, EOS).masked_fill(steps > corners + 1, PAD)


def same_polygon(found: list[int], expected: list[int]) -> bool:
    """Both are closed lists of corners, which may start anywhere."""
    return len(found) == len(expected) and set(pairwise(found)) == set(pairwise(expected))


class HullPointer(Model):
    def __init__(self, width: int) -> None:
        super().__init__(None, Vocabulary([]))  # no words: point i has the id FIRST_WORD + i
        self.embed, self.core = nn.Linear(2, width), PointerCore(width, width)
        self.head = PointerHead(FIRST_WORD)

    def encode(self, points: Any) -> Memory:
        count, n, _ = points.shape
        ids = torch.arange(FIRST_WORD, FIRST_WORD + n).expand(count, n)
        return self.core.encode(self.embed(4 * points - 2), ids, ids != PAD, torch.full((count,), n))

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        return self.core.decode(tokens, memory, state)

    def loss(self, points: Tensor) -> Tensor:
        targets, memory = hulls(points), self.encode(points)
        inputs = torch.cat([torch.full_like(targets[:, :1], BOS), targets[:, :-1]], dim=1)
        output, _ = self.decode(inputs, memory, self.start(memory))
        return -self.head.score(output, memory, targets, (targets != PAD).flatten().nonzero()[:, 0]).target.mean()


def exact_share(model: HullPointer, points: Tensor) -> float:
    with torch.no_grad():
        found = search([model], [model.encode(points)], SearchOptions(beam=3, lenpen=0, max_len=points.size(1) + 2))
    expected = ([each for each in row if each >= FIRST_WORD] for row in hulls(points).tolist())
    return sum(same_polygon(own[0].ids, hull) for own, hull in zip(found, expected, strict=True)) / len(points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--points", 5), ("--width", 64), ("--updates", 6000), ("--test-size", 10_000)):
        parser.add_argument(name, type=int, default=default)
    given = parser.parse_args()
    torch.manual_seed(1)
    test = torch.rand(given.test_size, given.points, 2)
    model = HullPointer(given.width)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=given.updates, pct_start=0.1)
    for update in range(1, given.updates + 1):
        optimizer.zero_grad()
        loss = model.loss(torch.rand(128, given.points, 2))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2)
        optimizer.step()
        schedule.step()
        if update % 500 == 0:
            print(f"update {update}: loss {loss.item():.3f}", flush=True)
    print(f"{exact_share(model.eval(), test):.1%} of {len(test):,} unseen {given.points}-point hulls are exactly right")


if __name__ == "__main__":
    main()
