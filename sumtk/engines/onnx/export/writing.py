"""A model as a folder that `sumtk.engines.onnx` runs without torch."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch

from sumtk.core.errors import SumtkError
from sumtk.core.files import atomic_folder
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.vocabulary import BOS
from sumtk.engines.onnx.export import recurrent, transformers
from sumtk.engines.onnx.export.builder import Builder, Output
from sumtk.engines.onnx.export.head import shortlist_graph, softmax_graph, words_graph
from sumtk.engines.onnx.export.weights import WeightFile
from sumtk.engines.onnx.folder import WEIGHTS, Export
from sumtk.models.base import Model
from sumtk.models.header import EXPORT_HEADER
from sumtk.models.layers.adapters import AdaptableLinear
from sumtk.models.pretrained.model import PretrainedModel
from sumtk.models.runtime.onnx_graph import Graph
from sumtk.text.pipeline import Pipeline

Writer = Callable[[Builder, Any], Output]
WRITERS: dict[str, Writer] = {
    "cross_s2s": recurrent.cross_s2s,
    "intra_s2s": recurrent.intra_s2s,
    "s2s": recurrent.s2s,
    "pointer_generator": recurrent.pointer_generator,
    "transformer": transformers.transformer,
    "t5": transformers.t5,
    "bart": transformers.bart,
}


def export(
    arch: str, model: Model, pipeline: Pipeline, search: Mapping[str, Any], precision: str, output: Path
) -> None:
    """`search` has the defaults of generate."""
    with new_folder(output) as folder:
        write(arch, model, pipeline, search, precision, folder)


def new_folder(output: Path) -> AbstractContextManager[Path]:
    return atomic_folder(output, EXPORT_HEADER, contents="")


def write(arch: str, model: Model, pipeline: Pipeline, search: Mapping[str, Any], precision: str, folder: Path) -> None:
    """Fill an empty folder."""
    if arch not in WRITERS or type(model) is not ARCHITECTURES.built_in(arch):  # a plug-in may bear the same name
        raise SumtkError(
            f"The architecture {arch} cannot be exported to ONNX: only the built-in {', '.join(WRITERS)} can. "
            "generate --precision int8 works on every model as it is."
        )
    prefix = [BOS]
    pieces = {}
    if isinstance(model, PretrainedModel):
        prefix = model.get_buffer("prefix")[0].tolist()
        shape = model.shape
        controls = shape.controls._asdict()
        pieces = {"rows": shape.rows, "controls": controls, "positions": shape.positions, "prompt": model.text.prompt}
    search = {name: value for name, value in search.items() if name != "lm_weight"}

    with (folder / WEIGHTS).open("wb") as file:
        build = Builder(WeightFile(file), precision == "int8", has_outliers=isinstance(model, PretrainedModel))
        graphs = _graphs(build, model, WRITERS[arch])
    for name, graph in graphs.items():
        (folder / f"{name}.onnx").write_bytes(graph.serialize())
    Export(arch, precision, model.head.copies, prefix, search, model.vocabulary, pipeline, pieces).save(folder)


@torch.no_grad()
def _graphs(build: Builder, model: Any, writer: Writer) -> dict[str, Graph]:
    for module in model.modules():
        if isinstance(module, AdaptableLinear):
            module.merge_adapter()
    output = writer(build, model)
    head = model.head
    decoder = build.decoder
    decoder.output("hidden", output.hidden, ["N", head.weight.size(1)])
    layers = decoder.concat([weights.unsqueeze(1) for weights in output.attention], axis=1)
    decoder.output("attention", layers, ["N", len(output.attention), "S"])
    if head.copies:
        decoder.output("gate", build.linear(head.gate, output.gate_input or output.hidden), ["N", 1])
    return {
        "encoder": build.encoder,
        "decoder": decoder,
        "softmax": softmax_graph(build, head),
        "words": words_graph(build, head),
        "shortlist": shortlist_graph(head),
    }
