"""From a model's folder, or a pretrained model's name, to its backend in torch."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from sumtk.core.errors import SumtkError
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.segmenter import Segmenter
from sumtk.engines.onnx.export.writing import write
from sumtk.engines.pytorch.engine import TorchEngine
from sumtk.models.base import Model
from sumtk.models.checkpoint import Checkpoint
from sumtk.models.pretrained.published import Published
from sumtk.models.runtime.devices import choose_device
from sumtk.summarizing.neural.backend import NeuralBackend

log = logging.getLogger("sumtk")
LM_WEIGHT = 0.05  # the best on Gigaword's validation data; `tune` can store another
# The share of the words in a model's training summaries that a language model knows.
_LEAST_KNOWN = 0.05
_FEW_KNOWN = 0.5
_PIECES = "--lm needs a model that writes words or BPE pieces, and {} writes a pretrained tokenizer's. Leave out --lm."


def search_defaults(checkpoint: Checkpoint) -> dict[str, Any]:
    return {**checkpoint.search, "max_source_len": checkpoint.max_source_len}


def require_summarizer(checkpoint: Checkpoint, path: str | Path) -> None:
    if not checkpoint.model.reads_source:
        raise SumtkError(
            f"{path} is a language model, which reads no input and cannot summarize. "
            f"Let it guide a model that can: sumtk generate MODEL --lm {path}."
        )


def _language_model(path: str | Path, guided: Checkpoint, guided_path: str | Path) -> Model:
    """The language model at `path`, if its words can be matched with those of the model that it is to guide."""
    vocabulary = guided.model.vocabulary
    if type(vocabulary.segmenter) is not Segmenter:
        raise SumtkError(_PIECES.format(guided_path))
    lm = Checkpoint.load(Path(path))
    if lm.model.reads_source:
        raise SumtkError(f"--lm {path} is a {lm.arch}, not a language model. Train one with sumtk train --arch lm.")
    cure = f"Train it on that model's corpus, or on text from sumtk preprocess --only-source --like {guided_path}."
    if lm.pipeline != guided.pipeline:
        raise SumtkError(f"The language model {path} has another text pipeline than {guided_path}. {cure}")
    counts = zip(vocabulary.words, vocabulary.target_counts, strict=True)
    known = sum(count for word, count in counts if word in lm.model.vocabulary.ids)
    share = known / max(1, sum(vocabulary.target_counts))
    finding = f"The vocabulary of the language model {path} has only {share:.0%} of what {guided_path} learnt to write."
    if share < _LEAST_KNOWN:
        raise SumtkError(f"{finding} Train it on text of the same language and kind as that model's summaries.")
    if share < _FEW_KNOWN:
        log.warning("%s It has no say in the rest.", finding)
    return lm.model


@torch.random.fork_rng(devices=[])  # making a network draws its first weights
def load_stored(paths: Sequence[str], device: str, precision: str, lm: str | None) -> NeuralBackend:
    chosen = choose_device(device, precision=precision)
    checkpoints = [Checkpoint.load(Path(path)) for path in paths]
    for path, checkpoint in zip(paths, checkpoints, strict=True):
        require_summarizer(checkpoint, path)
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
    defaults = search_defaults(first)
    language_model = None
    if lm is not None:
        language_model = _language_model(lm, first, paths[0])
        defaults.setdefault("lm_weight", LM_WEIGHT)
    elif defaults.pop("lm_weight", 0):
        log.warning("%s was tuned with a language model, and runs without it unless --lm names it.", paths[0])
    engine = TorchEngine([each.model for each in checkpoints], chosen, precision=precision, lm=language_model)
    return NeuralBackend(engine, pipeline, defaults)


@torch.random.fork_rng(devices=[])
def write_int8(path: Path, folder: Path) -> None:
    """A stored model's export."""
    checkpoint = Checkpoint.load(path)
    write(checkpoint.arch, checkpoint.model, checkpoint.pipeline, search_defaults(checkpoint), "int8", folder)


@torch.random.fork_rng(devices=[])
def load_pretrained(name: str, prompt: str | None, revision: str | None, device: str, precision: str) -> NeuralBackend:
    chosen = choose_device(device, precision=precision)
    published = Published.fetch(name, revision)
    model = ARCHITECTURES.built_in(published.family).as_published(published, prompt)
    engine = TorchEngine([model], chosen, precision=precision)
    return NeuralBackend(engine, model.text.pipeline, model.published_search())
