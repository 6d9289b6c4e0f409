"""Finding a pretrained model's files, on the Hugging Face hub or in a folder.

Files are read by fixed names and as data, so a model cannot run code or point to other files.
"""

import json
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, TypeVar, cast

from sumtk.core.checksums import checksum
from sumtk.core.errors import SumtkError
from sumtk.core.hub_cache import ADAPTER_CONFIG, CONFIG, Snapshot, cached_snapshot, fetch_again, unloadable, verify
from sumtk.core.options import build, fields

GENERATION, TOKENIZER = "generation_config.json", "tokenizer.json"
TOKENIZER_CONFIG, WEIGHTS = "tokenizer_config.json", "model.safetensors"
FOLDER = "pretrained"  # in a stored model: what it keeps of the pretrained one
T = TypeVar("T")
_SHARD = re.compile(r"-\d+-of-(\d+)\.")
_WEIGHTS_BY_PREFERENCE = (WEIGHTS, "model*-*.safetensors", "pytorch_model.bin", "pytorch_model-*.bin")
_READ = (
    CONFIG, GENERATION, TOKENIZER, TOKENIZER_CONFIG, "model*.safetensors", "pytorch_model*.bin",
    "vocab.json", "merges.txt", "*.model", "chat_template.*", "adapter_*.*",
)  # fmt: skip
_STORED_HEADERS = ("model.json", "best/model.json", "last/model.json", "export.json")


@dataclass(frozen=True)
class Location:
    """Where a model's files lie on this machine."""

    name: str  # as the user gave it
    folder: Path
    snapshot: Snapshot | None  # a user's own folder has none

    @property
    def revision(self) -> str | None:
        """The hub's commit."""
        return self.folder.name if self.snapshot else None

    def has(self, pattern: str) -> bool:
        """Here or on the hub."""
        listed = self.snapshot.listed if self.snapshot else ()
        return any(self.folder.glob(pattern)) or any(fnmatch(file, pattern) for file in listed)

    def lacks(self, what: str, cure: str) -> SumtkError:
        """If the hub could not be asked, it may be only the cache that lacks it."""
        if self.snapshot and self.snapshot.failure:
            return self.snapshot.failure
        return SumtkError(f"The pretrained model '{self.name}' has no {what}. {cure}")

    def json(self, file: str, optional: bool = False) -> dict[str, Any]:
        path = self.folder / file
        if not path.is_file():
            if optional:
                return {}
            raise self.lacks(file, fetch_again(path))
        verify(path)
        return read_json(path)

    def fetch(self, pattern: str) -> Path:
        """Download the hub's files of this name, if there are any, and check that they are whole."""
        if self.snapshot:
            self.snapshot.download(pattern)
        for path in self.folder.glob(pattern):
            verify(path)
        return self.folder / pattern

    def weight_files(self) -> list[Path]:
        """They are downloaded only now, after the small files have shown that the model is of use."""
        for pattern in _WEIGHTS_BY_PREFERENCE:
            self.fetch(pattern)
            if files := sorted(self.folder.glob(pattern)):
                if (numbered := _SHARD.search(files[0].name)) and len(files) < int(numbered[1]):
                    raise self.lacks("whole set of weights", fetch_again(files[0]))
                return files
        raise self.lacks(WEIGHTS, "Name a model that has its weights.")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise SumtkError(f"{path} is damaged ({error}). {fetch_again(path)}") from error
    if not isinstance(content, dict):
        raise SumtkError(f"{path} is damaged: it should hold an object. {fetch_again(path)}")
    return content


def checked(kind: type[T], content: dict[str, Any], where: str) -> T:
    """Those keys of a JSON object that the options class `kind` declares, with their types and limits checked."""
    stated = {key: value for key, value in content.items() if value is not None}
    for key, field in fields(cast(type, kind)).items():
        if key in stated and (wanted := field.wanted(stated[key])):
            raise SumtkError(f"{where}: {key} must be {wanted}.")
    return build(kind, stated)


def model_within(folder: Path) -> Path | None:
    """The folder itself if transformers wrote a model there, or else the last checkpoint that its trainer left."""
    configs = (CONFIG, ADAPTER_CONFIG)
    if any((folder / config).is_file() for config in configs):
        return folder
    checkpoints = [found.parent for config in configs for found in folder.glob(f"checkpoint-*/{config}")]
    return max(checkpoints, key=lambda each: (len(each.name), each.name), default=None)


def locate(name: str, revision: str | None, files: list[str]) -> Location:
    """A user's folder, or the hub's cache once it has those of `files` that the model has."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        if revision:
            raise SumtkError(f"--revision has no effect on the folder {name}. It is for a name on the hub.")
        if (found := model_within(folder)) == folder:
            return Location(name, folder, None)
        if found:
            raise unloadable(name, f"it holds checkpoints, of which the last is {found}.", "Give {flag} one of those.")
        if any((folder / header).exists() for header in _STORED_HEADERS):
            cure = "To summarize with it, name it without --pretrained. To train it further, give --init-from."
            raise unloadable(name, "sumtk wrote it.", cure)
        raise unloadable(name, f"it has no {CONFIG}.")
    if folder.is_absolute() or name.startswith("."):
        raise unloadable(name, "there is no such folder.")
    snapshot = Snapshot.latest(name, revision, files)
    return Location(name, snapshot.folder, snapshot)


def version_of(name: str, revision: str | None) -> str | list[str]:
    """What tells these weights from others: a commit, or a folder's checksums.

    The hub is asked about a cached model only if `revision` names a branch or a tag.
    """
    cached = None if Path(name).expanduser().is_dir() else cached_snapshot(name, revision)
    if cached and revision in (None, cached.name):
        return cached.name
    location = locate(name, revision, [CONFIG])
    read = (path for pattern in _READ for path in sorted(location.folder.glob(pattern)))
    return location.revision or [f"{path.name} {checksum(path)}" for path in read]
