"""A split's examples as batches on the device, cut to the run's lengths."""

import copy
import dataclasses
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import torch

from sumtk.data.batch import Batch, Batcher
from sumtk.data.corpus import Split
from sumtk.data.example import Example
from sumtk.data.id_batcher import IdBatcher
from sumtk.data.plan import cut_batches, plan_epoch
from sumtk.data.segmenter import Segmenter
from sumtk.models.runtime.capture import CAPTURING
from sumtk.training.settings.options import TrainOptions
from sumtk.training.world import World

_UPDATES_AHEAD = 2


class SplitBatches:
    def __init__(self, split: Split, name: str, batcher: Batcher, options: TrainOptions, world: World) -> None:
        self.split = split
        self.batcher = batcher
        self.options = options
        self.world = world
        self.raw_pairs: list[dict[str, Any]] | None = None  # the pairs as they were given, if the corpus has them
        self._segmenter = batcher.arrays.vocabulary.segmenter
        sources, targets = self._segmenter.survey(split, name)
        self.cut_sources = int((sources > options.max_source_len).sum())
        self.cut_targets = int((targets > options.max_target_len).sum())
        self.lengths = sources.clip(max=options.max_source_len), targets.clip(max=options.max_target_len)
        self.usable = np.flatnonzero((sources > 0) & (targets > 0))

    @cached_property
    def _from_ids(self) -> IdBatcher | None:
        """A segmenter or a batcher of a model's own may do anything to a pair, so it has to see the words."""
        if type(self._segmenter) is not Segmenter or type(self.batcher) is not Batcher:
            return None
        return IdBatcher(self.split, self.batcher.arrays, self.options.max_source_len, self.options.max_target_len)

    def shortened(self, length: int) -> "SplitBatches":
        """The same batches, with their sources cut at `length`."""
        short = copy.copy(self)
        limit = min(self._segmenter.source_limit(length), self.options.max_source_len)
        short.options = dataclasses.replace(self.options, max_source_len=limit)
        vars(short).pop("_from_ids", None)
        return short

    def batch(self, indices: np.ndarray) -> Batch:
        """`make(examples(indices))`, for usable examples."""
        if self._from_ids is None:
            return self.make(self.examples(indices))
        return self._sent(Batch.from_arrays(self._from_ids(indices)))

    def examples(self, indices: np.ndarray) -> list[Example]:
        pairs = (self._segmenter.for_training(self.split[at]) for at in indices.tolist())
        return [self._segmenter.cut(pair, self.options.max_source_len, self.options.max_target_len) for pair in pairs]

    def make(self, examples: Sequence[Example]) -> Batch:
        return self._sent(self.batcher(examples))

    def _sent(self, batch: Batch) -> Batch:
        if self.world.device.type == "cpu":
            return batch
        with CAPTURING:
            return batch.to(self.world.device)

    def spread(self, count: int) -> np.ndarray:
        """Up to `count` usable examples, evenly spaced."""
        count = min(count, len(self.usable))
        return self.usable[np.arange(count) * len(self.usable) // max(count, 1)]

    def plan(self, epoch: int) -> list[np.ndarray]:
        options = self.options
        return plan_epoch(*self.lengths, options.batch_size, options.max_tokens, options.seed, epoch)

    def own_share(self, indices: np.ndarray) -> list[np.ndarray]:
        """This process's batches of `indices`, sorted by length."""
        order = indices[np.argsort(self.lengths[0][indices], kind="stable")]
        batches = cut_batches(order, *self.lengths, self.options.batch_size, self.options.max_tokens)
        return batches[self.world.rank :: self.world.size]

    def updates(self, plan: list[np.ndarray], update_freq: int) -> Iterator[tuple[dict[int, Batch], int]]:
        """For each update: this process's batches by their place in it, and how many all processes have together.

        A thread prepares them ahead of the device.
        """
        world = self.world
        size = update_freq * self.world.size

        def make_update(group: list[np.ndarray]) -> tuple[dict[int, Batch], int]:
            if world.device.type == "cuda":
                torch.cuda.set_device(world.device)
            places = range(world.rank, len(group), world.size)
            return {place: self.batch(group[place]) for place in places}, len(group)

        with ThreadPoolExecutor(1) as thread:
            ahead: deque[Future[tuple[dict[int, Batch], int]]] = deque()
            for start in range(0, len(plan), size):
                ahead.append(thread.submit(make_update, plan[start : start + size]))
                if len(ahead) > _UPDATES_AHEAD:
                    yield ahead.popleft().result()
            yield from (future.result() for future in ahead)
