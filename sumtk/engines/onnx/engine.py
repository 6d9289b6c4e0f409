"""The engine that runs an ONNX export."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.data.arrays import ArrayBatcher, Arrays
from sumtk.engines.engine import Found, Replayed, Rules
from sumtk.engines.onnx.beam import beam_search
from sumtk.engines.onnx.constraints import (
    Barred,
    Constraint,
    Extractive,
    FollowAutomaton,
    NoRepeatedNgram,
    SpecialTokens,
    WithinBudget,
)
from sumtk.engines.onnx.decoding import Decoder, Decoding
from sumtk.engines.onnx.folder import Export
from sumtk.engines.onnx.head import Head, log_sigmoid
from sumtk.engines.onnx.network import Network, Tensors, pad_source
from sumtk.engines.onnx.sampling import sample
from sumtk.models.search_options import SearchOptions


class OnnxEngine:
    generates = True
    reads_tags = False

    def __init__(self, folder: Path, export: Export) -> None:
        self.batcher = ArrayBatcher(export.vocabulary, export.copies)
        self._export = export
        self._network = Network(folder)

    def search(self, arrays: Arrays, options: SearchOptions, rules: Rules, numbers: Sequence[int]) -> Found:
        if options.cuda_graphs:
            raise SumtkError("--cuda-graphs is for a GPU, and an ONNX export runs on the CPU.")
        source = pad_source(arrays.source)
        memory, state = self._network.encode(source)
        decoder = Decoder(self._network, self._export.prefix, memory, state)
        head = Head(self._network, self._export.vocabulary, source, self._export.copies, options.shortlist)
        decoding = Decoding(decoder, head, self._constraints(source, options, rules), len(source))
        hypotheses = sample(decoding, options, numbers) if options.sampling else beam_search(decoding, options)
        return Found(hypotheses, partial(self._replay, memory, state, arrays.source.shape[1]))

    def _constraints(self, source: np.ndarray, options: SearchOptions, rules: Rules) -> list[Constraint]:
        constraints: list[Constraint] = []
        if rules.barred is not None:
            constraints.append(Barred(rules.barred))
        if rules.automaton is not None:
            constraints.append(FollowAutomaton(rules.automaton))
        if rules.budget is not None:
            constraints.append(WithinBudget(rules.budget))
        constraints.append(SpecialTokens(options))
        if options.no_repeat_ngram_size:
            constraints.append(NoRepeatedNgram(options.no_repeat_ngram_size, self._export.vocabulary.sentence_marks))
        if any(options.extractive_weights):
            constraints.append(Extractive(source, options.extractive_weights))
        return constraints

    def _replay(
        self, memory: Tensors, state: Tensors, source_len: int, rows: Sequence[int], summaries: np.ndarray
    ) -> Replayed:
        decoder = Decoder(self._network, self._export.prefix, memory, state)
        decoder.narrow(np.array(rows))
        decoder.reorder(np.repeat(rows, len(summaries) // len(rows)))
        attention = []
        copying = []
        for at in range(summaries.shape[1]):
            decoded = decoder.step(summaries[:, :at])
            attention.append(decoded.attention[..., :source_len])
            if decoded.gate is not None:
                copying.append(np.exp(log_sigmoid(-decoded.gate[:, 0])))
        return Replayed(np.stack(attention, axis=2), np.stack(copying, axis=1) if copying else None)
