"""A model's folder: everything that `generate` needs, and no pickled class."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from sumtk.data.vocabulary import Vocabulary
from sumtk.errors import SumtkError
from sumtk.files import atomic_file, atomic_folder, write_header
from sumtk.model.base import Model
from sumtk.model_header import FORMAT, HEADER, model_folder, read_model_header
from sumtk.options import build
from sumtk.registry import ARCHITECTURES
from sumtk.text.pipeline import Pipeline

WEIGHTS = "model.safetensors"
_CONTENTS = r"model\.safetensors|vocabulary\.txt|pipeline\.json|bpe\.codes|pretrained"
_CURE = "Copy the folder again, or take another of the run's models."


class _WithoutRandomFills(TorchFunctionMode):
    """Spares a model the time of drawing weights that stored ones are about to replace."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0].zero_() if func is Tensor.normal_ else func(*args, **(kwargs or {}))


@dataclasses.dataclass
class Checkpoint:
    arch: str
    model: Model
    pipeline: Pipeline
    max_source_len: int
    search: dict[str, Any]  # this model's defaults for generate
    training: dict[str, Any]  # every resolved option of train, for the record
    corpus_vocabulary_hash: str

    def save(self, folder: Path, also: Callable[[Path], None] | None = None) -> None:
        """`also` may add files before the folder appears."""
        with atomic_folder(folder, HEADER, _CONTENTS) as partial:
            self.model.vocabulary.save(partial)
            self.pipeline.save(partial)
            self.update(partial)
            if also:
                also(partial)

    def update(self, folder: Path) -> None:
        """Replace what changes during a run, file by file, so that the folder is whole at every moment."""
        with atomic_file(folder / HEADER) as path:
            header = {
                "arch": self.arch,
                "options": dataclasses.asdict(self.model.options),
                "max_source_len": self.max_source_len,
                "search": self.search,
                "training": self.training,
                "tags": self.model.vocabulary.tags,
                "vocabulary_hash": self.model.vocabulary.hash,
                "corpus_vocabulary_hash": self.corpus_vocabulary_hash,
            }
            write_header(path, FORMAT, header)
        with atomic_file(folder / WEIGHTS) as path:
            try:
                save_file({name: tensor.cpu().contiguous() for name, tensor in weights_of(self.model).items()}, path)
            except SafetensorError as error:
                raise SumtkError(f"Could not write {folder / WEIGHTS}: {error}. Is the disk full?") from error
            path.chmod((folder / HEADER).stat().st_mode)  # safetensors writes for the owner alone

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        with _WithoutRandomFills():
            checkpoint, weights = cls.load_parts(path, {})
        if any(set_weights(checkpoint.model, weights)):
            raise SumtkError(f"{model_folder(path) / WEIGHTS} does not hold this model's weights. {_CURE}")
        checkpoint.model.eval()
        return checkpoint

    @classmethod
    def load_parts(cls, path: Path, changes: Mapping[str, Any]) -> tuple["Checkpoint", dict[str, Tensor]]:
        """The stored model, with `changes` to its options and still untrained, and the stored weights."""
        folder, header = model_folder(path), read_model_header(path)
        architecture = ARCHITECTURES[header["arch"]]
        options = build(architecture.Options, {**header["options"], **changes})
        segmenter = architecture.segmenter(options, folder)
        vocabulary = Vocabulary.load(folder, header["vocabulary_hash"], _CURE, header["tags"], segmenter)
        try:
            weights = load_file(folder / WEIGHTS)
        except SafetensorError as error:
            raise SumtkError(f"{folder / WEIGHTS} is cut short or is not a safetensors file. {_CURE}") from error
        stored = (header[key] for key in ("max_source_len", "search", "training", "corpus_vocabulary_hash"))
        return cls(header["arch"], architecture(options, vocabulary), Pipeline.load(folder), *stored), weights


def weights_of(module: nn.Module) -> dict[str, Tensor]:
    """The state dict with each tied tensor once."""
    first_names: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in module.state_dict(keep_vars=True).items():
        first_names.setdefault(id(tensor), (name, tensor.detach()))
    return dict(first_names.values())


@torch.no_grad()
def set_weights(module: nn.Module, weights: Mapping[str, Tensor]) -> tuple[list[str], list[str]]:
    """Copy in the weights that the module has. Gives the names that `weights` lacks, and those it has to spare."""
    own = weights_of(module)
    for name in sorted(own.keys() & weights.keys()):
        if own[name].shape != weights[name].shape:
            raise SumtkError(
                f"The stored {name} has the shape {tuple(weights[name].shape)} and this model needs "
                f"{tuple(own[name].shape)}. A trained model's sizes cannot change."
            )
        own[name].copy_(weights[name])
    return sorted(own.keys() - weights.keys()), sorted(weights.keys() - own.keys())
