"""From an export's folder to its backend."""

from collections.abc import Sequence
from pathlib import Path

from sumtk.core.errors import SumtkError
from sumtk.engines.onnx.engine import OnnxEngine
from sumtk.engines.onnx.folder import Export
from sumtk.summarizing.neural.backend import NeuralBackend


def load_export(paths: Sequence[str], device: str, precision: str | None, lm: str | None) -> NeuralBackend:
    if len(paths) > 1 or lm is not None:
        raise SumtkError(
            "An ONNX export runs alone, with no ensemble and no --lm. For those, give the model that it was made from."
        )
    if device not in ("auto", "cpu"):
        raise SumtkError(
            f"An ONNX export runs on the CPU. For --device {device}, give the model that it was made from."
        )
    folder = Path(paths[0])
    export = Export.load(folder)
    if precision not in (None, export.precision):
        raise SumtkError(
            f"{folder} was exported in {export.precision}, and cannot run in {precision}. Leave out --precision, "
            "or give it to sumtk export."
        )
    return NeuralBackend(OnnxEngine(folder, export), export.pipeline, export.search)
