"""From a model's folder, or a pretrained model's name, to the parts of a `Summarizer`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sumtk.checkpoint import Checkpoint
from sumtk.errors import SumtkError
from sumtk.pretrained.published import Published
from sumtk.registry import ARCHITECTURES
from sumtk.runtime.devices import choose_device
from sumtk.summarizer.torch_engine import TorchEngine
from sumtk.text.pipeline import Pipeline


class Parts(NamedTuple):
    engine: TorchEngine
    pipeline: Pipeline
    defaults: dict[str, Any]


def search_defaults(checkpoint: Checkpoint) -> dict[str, Any]:
    return {**checkpoint.search, "max_source_len": checkpoint.max_source_len}


def load_stored(
    paths: Sequence[str | Path], device: str, precision: str = "float32", lm: str | Path | None = None
) -> Parts:
    chosen = choose_device(device, precision=precision)
    checkpoints = [Checkpoint.load(Path(path)) for path in paths]
    first = checkpoints[0]
    for path, other in zip(paths[1:], checkpoints[1:], strict=True):
        if other.model.vocabulary.hash != first.model.vocabulary.hash or other.pipeline != first.pipeline:
            raise SumtkError(
                f"{path} has another vocabulary or text pipeline than {paths[0]}. "
                "Train an ensemble's members on one corpus, with one --vocab-size."
            )
        if other.model.vocabulary.segmenter.prompt != first.model.vocabulary.segmenter.prompt:
            raise SumtkError(f"{path} has another prompt than {paths[0]}. Train an ensemble's members with one.")
    pipeline = next((each.pipeline for each in checkpoints if each.pipeline.tags), first.pipeline)
    return Parts(
        TorchEngine([each.model for each in checkpoints], chosen, precision=precision), pipeline, search_defaults(first)
    )


def load_pretrained(
    name: str,
    prompt: str | None,
    revision: str | None,
    device: str,
    precision: str = "float32",
    lm: str | Path | None = None,
) -> Parts:
    chosen = choose_device(device, precision=precision)
    published = Published.fetch(name, revision)
    model = ARCHITECTURES.built_in(published.family).as_published(published, prompt)
    return Parts(TorchEngine([model], chosen, precision=precision), model.text.pipeline, model.published_search())
