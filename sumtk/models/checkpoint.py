"""A model's folder: everything that `generate` needs, and no pickled class."""

import dataclasses
import errno
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from sumtk.core.checksums import checksum, checksum_folder, write_checked_header
from sumtk.core.errors import SumtkError
from sumtk.core.files import atomic_file, atomic_files, atomic_folder, write_error
from sumtk.core.options import build, fields
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.vocabulary import Vocabulary
from sumtk.models import absent
from sumtk.models.base import Model
from sumtk.models.header import (
    CONTENTS,
    CURE,
    FORMAT,
    HEADER,
    OUTGOING,
    WEIGHTS,
    model_folder,
    read_model_header,
    read_unverified_header,
    stored_files,
    verify_all_but_weights,
    verify_weights,
)
from sumtk.models.search_options import SearchOptions
from sumtk.text.pipeline import Pipeline

# The other functions of nn.init call the first two.
_RANDOM_FILLS = (Tensor.normal_, Tensor.uniform_, nn.init.normal_, nn.init.uniform_, nn.init.kaiming_uniform_)


class _WithoutRandomFills(TorchFunctionMode):
    """Spares a model the time of drawing parameters that stored ones are about to replace.

    Any other tensor is filled as usual, since it may not be stored.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _RANDOM_FILLS:
            tensor = args[0] if args else kwargs["tensor"]
            if isinstance(tensor, nn.Parameter):
                tensor.detach().zero_()
                return tensor
        return func(*args, **kwargs)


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
        """`also` may add files, which get no checksum, before the folder appears."""
        with atomic_folder(folder, HEADER, CONTENTS) as partial:
            self._write_all(partial, folder, also)

    def save_in_run(self, folder: Path, also: Callable[[Path], None] | None = None) -> None:
        """As `save`, but a user's files may lie in the folder."""
        with atomic_files(folder, HEADER, CONTENTS) as partial:
            self._write_all(partial, folder, also)

    def update(self, folder: Path) -> None:
        """Bring one of a run's models up to date, so that the folder is whole at every moment."""
        try:
            before = read_model_header(folder)
        except SumtkError:  # it is not there yet, or is damaged
            self.save_in_run(folder)
            return
        kept = before.get("checksums") or _checksum_older_folder(folder)
        with atomic_file(folder / WEIGHTS) as path:
            self._write_weights(path, folder)
            checksums = kept | {WEIGHTS: checksum(path)}
            if "checksums" in before:
                # Two files cannot be replaced at once, so for a moment the header accepts the old weights too.
                # After a kill at that moment it already names two, and only the file tells which it is.
                outgoing = checksum(folder / WEIGHTS) if OUTGOING in before else kept[WEIGHTS]
                with atomic_file(folder / HEADER) as header:
                    self._write_header(header, checksums, {OUTGOING: outgoing})
        with atomic_file(folder / HEADER) as header:
            self._write_header(header, checksums, {})

    def _write_all(self, partial: Path, folder: Path, also: Callable[[Path], None] | None) -> None:
        self.model.vocabulary.save(partial)
        self.pipeline.save(partial)
        self._write_weights(partial / WEIGHTS, folder)
        self._write_header(partial / HEADER, checksum_folder(partial), {})
        if also:
            also(partial)

    def _write_header(self, path: Path, checksums: dict[str, str], more: dict[str, str]) -> None:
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
        write_checked_header(path, FORMAT, header | more, checksums)

    def _write_weights(self, path: Path, folder: Path) -> None:
        path.touch()
        usual_mode = path.stat().st_mode
        try:
            save_file({name: tensor.cpu().contiguous() for name, tensor in weights_of(self.model).items()}, path)
        except SafetensorError as error:
            found = re.search(r"os error (\d+)", str(error))
            cause = OSError(int(found[1]), os.strerror(int(found[1]))) if found else OSError(errno.EIO, str(error))
            raise write_error(folder / WEIGHTS, cause) from error
        with suppress(OSError):  # a file system without permissions
            path.chmod(usual_mode)  # safetensors writes for the owner alone

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        folder = model_folder(path)
        with _WithoutRandomFills():
            checkpoint, weights = cls.load_parts(path, {})
        needed = {name: weight.shape for name, weight in weights_of(checkpoint.model).items()}
        if needed != {name: weight.shape for name, weight in weights.items()}:
            raise SumtkError(f"{folder / WEIGHTS} does not hold the weights that {HEADER} describes. {CURE}")
        set_weights(checkpoint.model, weights)
        checkpoint.model.eval()
        return checkpoint

    @classmethod
    def load_parts(cls, path: Path, changes: Mapping[str, Any]) -> tuple["Checkpoint", dict[str, Tensor]]:
        """The stored model, with `changes` to its options and still untrained, and the stored weights."""
        folder = model_folder(path)
        header = read_checked_header(path)
        verify_weights(folder, header)
        architecture = ARCHITECTURES[header["arch"]]
        options = build(architecture.Options, {**absent.OPTIONS, **header["options"], **changes})
        segmenter = architecture.segmenter(options, folder)
        vocabulary = Vocabulary.load(folder, header["vocabulary_hash"], CURE, header["tags"], segmenter)
        weights = _read_weights(folder / WEIGHTS)
        checkpoint = cls(
            arch=header["arch"],
            model=architecture(options, vocabulary),
            pipeline=Pipeline.load(folder),
            max_source_len=header["max_source_len"],
            search=absent.stored_search(header["search"]),
            training=header["training"],
            corpus_vocabulary_hash=header["corpus_vocabulary_hash"],
        )
        return checkpoint, weights


def _checksum_older_folder(folder: Path) -> dict[str, str]:
    """For a model of format 1: the checksums of the files that an update leaves as they are."""
    names = [file.relative_to(folder).as_posix() for file in stored_files(folder)]
    return {name: checksum(folder / name) for name in names if name not in (HEADER, WEIGHTS)}


def _check_options(path: Path, key: str, values: Mapping[str, Any], options: type, more: Iterable[str] = ()) -> None:
    """`more` are names that may stand in `values` besides those of `options`."""
    known = fields(options)
    for name, value in values.items():
        if name not in known and name not in more:
            raise SumtkError(f"{path} has the unknown key {key}.{name}. Upgrade sumtk, or the plug-in that wrote it.")
        if name in known and (wanted := known[name].wanted(value)):
            raise SumtkError(f"{path} is damaged: {key}.{name} must be {wanted}. {CURE}")


def read_checked_header(path: Path) -> dict[str, Any]:
    """As `read_model_header`, with the options and the search settings checked too."""
    folder = model_folder(path)
    header = read_unverified_header(path)
    architecture = ARCHITECTURES[header["arch"]]
    _check_options(folder / HEADER, "options", header["options"], architecture.Options)
    _check_options(folder / HEADER, "search", header["search"], SearchOptions, architecture.search_defaults)
    for name in ("min_len", "max_len"):
        if name not in header["search"]:
            raise SumtkError(f"{folder / HEADER} is damaged: it lacks the key search.{name}. {CURE}")
    verify_all_but_weights(folder, header)
    return header


def _read_weights(path: Path) -> dict[str, Tensor]:
    path.open("rb").close()  # safetensors would report any failure to open it as "No such file"
    try:
        weights = load_file(path)
    except SafetensorError as error:
        raise SumtkError(f"{path} is cut short or is not a safetensors file. {CURE}") from error
    for name, weight in weights.items():
        # One NaN makes the maximum NaN. Minus infinity is allowed, for masks.
        if weight.is_floating_point() and weight.numel() and not weight.max() < math.inf:
            raise SumtkError(f"{path} is damaged, or its run diverged: {name} is not finite. {CURE}")
    return weights


def weights_of(module: nn.Module) -> dict[str, Tensor]:
    """The state dict with each tied tensor once."""
    weights = {}
    seen = set()
    for name, tensor in module.state_dict(keep_vars=True).items():
        if id(tensor) not in seen:
            seen.add(id(tensor))
            weights[name] = tensor.detach()
    return weights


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
