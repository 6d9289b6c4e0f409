"""The engine that runs an ONNX export."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.data.arrays import ArrayBatcher, Arrays
from sumtk.engines.engine import Found, Replayed, Rules
from sumtk.engines.onnx.decoding import Decoder, OnnxDecoding, State
from sumtk.engines.onnx.folder import Export
from sumtk.engines.onnx.head import Head, log_sigmoid
from sumtk.engines.onnx.network import Network, Tensors, pad_source
from sumtk.engines.search.beam import with_narrowing
from sumtk.engines.search.constraints import constraints_for
from sumtk.engines.search.sampling import drawn_hypotheses
from sumtk.models.search_options import SearchOptions


class OnnxEngine:
    generates = True
    reads_tags = False

    def __init__(self, folder: Path, export: Export, may_be_overwritten: bool = True) -> None:
        self.batcher = ArrayBatcher(export.vocabulary, export.copies)
        self._export = export
        self._network = Network(folder, may_be_overwritten)
        self.numbers_per_token = self._network.numbers_per_token

    def search(self, arrays: Arrays, options: SearchOptions, rules: Rules, numbers: Sequence[int]) -> Found:
        if options.cuda_graphs:
            raise SumtkError("--cuda-graphs is for a GPU, and this model runs on the CPU.")
        source = pad_source(arrays.source)
        memory, state = self._network.encode(source)
        head = Head(self._network, self._export.vocabulary, source, self._export.copies, options.shortlist)
        constraints = constraints_for(options, rules, self._export.vocabulary, source)
        decoder = Decoder(self._network, self._export.prefix, memory)
        decoding = OnnxDecoding(source, decoder, state, head, constraints)
        found = drawn_hypotheses(decoding, options, numbers) if options.sampling else with_narrowing(decoding, options)
        return Found(found, partial(self._replay, decoder, state, arrays.source.shape[1]))

    def _replay(
        self, decoder: Decoder, first: Tensors, source_len: int, rows: Sequence[int], summaries: np.ndarray
    ) -> Replayed:
        decoder.again(rows)
        state = State(first, np.repeat(rows, len(summaries) // len(rows)))
        attention = []
        copying = []
        for at in range(summaries.shape[1]):
            decoded, state = decoder.step(summaries[:, at - 1], state)
            attention.append(decoded.attention[..., :source_len])
            if decoded.gate is not None:
                copying.append(np.exp(log_sigmoid(-decoded.gate[:, 0])))
        return Replayed(np.stack(attention, axis=2), np.stack(copying, axis=1) if copying else None)
