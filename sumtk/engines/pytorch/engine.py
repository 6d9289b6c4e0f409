"""The engine that runs models in torch, on a CPU or a GPU."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from sumtk.data.arrays import Arrays, bucketed
from sumtk.data.batch import Batch
from sumtk.engines.engine import Found, Replayed, Rules
from sumtk.engines.pytorch.graphed import SearchGraphs
from sumtk.engines.pytorch.language_model import Matched
from sumtk.engines.pytorch.searching import replay, search
from sumtk.models.base import Memory, Model
from sumtk.models.nest import select_rows
from sumtk.models.runtime.devices import check_precision, decoding, name_of
from sumtk.models.runtime.packing import freeze
from sumtk.models.search_options import SearchOptions


class TorchEngine:
    def __init__(
        self,
        models: Sequence[Model],
        device: torch.device,
        still_training: bool = False,
        precision: str = "float32",
        lm: Model | None = None,
    ) -> None:
        """Unless they are `still_training`, the models are frozen, after which they can only decode."""
        self.models = list(models)
        self._graphs = SearchGraphs(device)
        self.device = device
        self.batcher = max(models, key=lambda model: len(model.vocabulary.tags)).batcher().arrays
        self.generates = any(model.head.generates for model in models)
        self.reads_tags = any(model.reads_tags for model in models)
        self.numbers_per_token = sum(model.numbers_per_token for model in models) if device.type == "cpu" else 0
        check_precision(precision, device, any(model.overflows_in_fp16 for model in models))
        self._without_gradients = torch.no_grad if still_training else partial(decoding, precision, device)
        if not still_training:  # to move a model again would give an LSTM new addresses, under training's graphs
            for model in self.models:
                freeze(model, precision, device)
            logging.getLogger("sumtk").info("Running on %s.", name_of(device))
        self._lm = None
        if lm is not None:
            freeze(lm, precision, device)
            self._lm = Matched(lm, self.batcher.vocabulary, device)

    def search(self, arrays: Arrays, options: SearchOptions, rules: Rules, numbers: Sequence[int]) -> Found:
        if options.cuda_graphs:
            arrays = bucketed(arrays)
        with self._without_gradients():
            batch = Batch.from_arrays(arrays).to(self.device)
            memories = [model.encode(batch) for model in self.models]
            extra = [self._lm.constraint(batch, options.lm_weight)] if self._lm and options.lm_weight else []
            found = search(
                self.models, memories, options, rules=rules, extra=extra, numbers=numbers, graphs=self._graphs
            )
        return Found(found, partial(self._replay, memories))

    def _replay(self, memories: Sequence[Memory], rows: Sequence[int], summaries: np.ndarray) -> Replayed:
        """Of an ensemble, the first member that has attention answers."""
        with self._without_gradients():
            for model, memory in zip(self.models, memories, strict=True):
                if len(rows) < len(memory.ids):
                    memory = select_rows(memory, memory.ids.new_tensor(rows), len(memory.ids))
                output = replay(model, memory, torch.from_numpy(summaries).to(self.device))
                if output.attention is not None:
                    attention = torch.stack(output.layers or (output.attention,), dim=1)
                    copying = model.head.copy_probability(output)
                    return Replayed(_as_array(attention), None if copying is None else _as_array(copying))
        return Replayed(None, None)


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()
