"""A judge as an ONNX graph with 8-bit weights, for one text at a time, so that no result depends on a batch.

Both factors of a product have a scale for each block of 128 features. DeBERTa and T5 have a few features far larger
than the rest, which under one scale would leave the rest no digits.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn

from sumtk.core.hub import TOKENIZER
from sumtk.models.runtime.onnx_graph import onnx_runtime
from sumtk.models.runtime.quantizing import LARGEST, LEAST_SCALE, ZERO_POINT, worth_quantizing
from sumtk.scoring.checking.judges import GRAPH, Published
from sumtk.scoring.checking.networks import FLAG, network_of
from sumtk.scoring.judging_model import JudgingModel

_BLOCK = 128


class _Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear
        self.weight = linear.weight  # T5 asks for its type
        blocks = linear.weight.detach().unflatten(1, (-1, _BLOCK))
        self.scales = nn.Buffer((blocks.abs().amax(dim=2) / LARGEST).clamp(min=LEAST_SCALE))
        self.integers = nn.Buffer((blocks / self.scales[..., None]).round_().add_(ZERO_POINT).to(torch.uint8))

    def forward(self, rows: Tensor) -> Tensor:
        if isinstance(rows.size(-2), int) and rows.size(-2) > 1:
            return self.linear(rows)  # a table of positions, whose product is then worked out once and stored
        outputs, inputs = self.weight.shape
        product = torch.onnx.ops.symbolic(
            "com.microsoft::MatMulNBits",
            (rows, self.integers, self.scales),
            {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4},  # 4 is int8 for rows
            dtype=rows.dtype,
            shape=(*rows.shape[:-1], outputs),
            version=1,
        )
        return product if self.linear.bias is None else product + self.linear.bias


class _HalfEmbedding(nn.Module):
    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self.weight = nn.Buffer(embedding.weight.detach().half())

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.weight).float()


def converter(model: Published) -> Callable[[Path], None]:
    """Downloads the model. What it returns fills a folder."""
    source = JudgingModel(model.name, FLAG, "cpu", model.revision)
    source.download()
    return partial(_convert, model, source)


def _convert(model: Published, source: JudgingModel, folder: Path) -> None:
    source.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
    with TemporaryDirectory(dir=folder) as scratch:
        exported = Path(scratch, GRAPH)
        _export(network_of(model, source), exported)
        # The runtime folds the constants now, and not at each start. This level holds nothing of this CPU.
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(folder / GRAPH)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights.data")
        options.add_session_config_entry("session.disable_prepacking", "1")
        runtime.InferenceSession(exported, options, providers=["CPUExecutionProvider"])


def _export(network: nn.Module, path: Path) -> None:
    for parent in list(network.modules()):
        for name, layer in list(parent.named_children()):
            if (
                isinstance(layer, nn.Linear)
                and layer.in_features % _BLOCK == 0
                and worth_quantizing(*layer.weight.shape)
            ):
                setattr(parent, name, _Int8Linear(layer))
            elif isinstance(layer, nn.Embedding) and name in ("word_embeddings", "embed_tokens"):
                setattr(parent, name, _HalfEmbedding(layer))
    with _quietly():
        program = torch.onnx.export(
            network.eval(),
            (torch.arange(10)[None],),
            input_names=["input_ids"],
            dynamic_shapes={"input_ids": {1: torch.export.Dim.DYNAMIC}},
            optimize=False,
            verbose=False,
        )
    assert program is not None
    program.save(path, external_data=True)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter remarks on its own internals, and on libraries that no judge uses."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)
