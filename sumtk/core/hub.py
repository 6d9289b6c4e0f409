"""Finding a pretrained model's files, on the Hugging Face hub or in a folder.

Files are read by fixed names and as data, so a model cannot run code or point to other files.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from sumtk.core.errors import OptionError, SumtkError, import_extra
from sumtk.core.options import build, fields

CONFIG, GENERATION, TOKENIZER = "config.json", "generation_config.json", "tokenizer.json"
TOKENIZER_CONFIG, WEIGHTS = "tokenizer_config.json", "model.safetensors"
FOLDER = "pretrained"  # in a stored model: what it keeps of the pretrained one
T = TypeVar("T")
_CURE = "Give {flag} a name on the Hugging Face hub that this machine can reach, or a model's folder."
_SAVE_AGAIN = "Open it in transformers, write it with save_pretrained, and name that folder."


@dataclass(frozen=True)
class Location:
    """Where a model's files lie on this machine."""

    name: str  # as the user gave it
    folder: Path
    revision: str | None  # the hub's commit. A user's own folder has none

    def json(self, file: str, optional: bool = False) -> dict[str, Any]:
        path = self.folder / file
        if not path.is_file():
            if optional:
                return {}
            raise SumtkError(f"The pretrained model '{self.name}' has no {file}. {_SAVE_AGAIN}")
        return read_json(path)

    def fetch(self, pattern: str) -> Path:
        """Download the hub's files of this name, if there are any."""
        if self.revision and not (self.folder / pattern).is_file():
            _download(self.name, self.revision, [pattern])
        return self.folder / pattern

    def weight_files(self) -> list[Path]:
        """They are downloaded only now, after the small files have shown that the model is of use."""
        if self.fetch(WEIGHTS).is_file():
            return [self.folder / WEIGHTS]
        self.fetch("model-*.safetensors")
        if shards := sorted(self.folder.glob("model-*.safetensors")):
            return shards
        raise SumtkError(
            f"The pretrained model '{self.name}' has no {WEIGHTS}, and other formats of weights can hold code. "
            f"If you trust it: {_SAVE_AGAIN}"
        )


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise SumtkError(f"{path} is damaged ({error}). Fetch or copy the model again.") from error
    if not isinstance(content, dict):
        raise SumtkError(f"{path} is damaged: it should hold an object. Fetch or copy the model again.")
    return content


def checked(kind: type[T], content: dict[str, Any], where: str) -> T:
    """Those keys of a JSON object that the options class `kind` declares, with their types and limits checked."""
    stated = {key: value for key, value in content.items() if value is not None}
    for key, field in fields(cast(type, kind)).items():
        if key in stated and (wanted := field.wanted(stated[key])):
            raise SumtkError(f"{where}: {key} must be {wanted}.")
    return build(kind, stated)


def locate(name: str, revision: str | None, files: list[str]) -> Location:
    """A user's folder, or the hub's cache once it has those of `files` that the model has."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        if revision:
            raise SumtkError(f"--revision has no effect on the folder {name}. It is for a name on the hub.")
        if not (folder / CONFIG).is_file():
            raise _unloadable(name, f"it has no {CONFIG}.", "If sumtk trained it, name it without {flag}.")
        return Location(name, folder, None)
    if folder.is_absolute() or name.startswith("."):
        raise _unloadable(name, "there is no such folder.")
    with _hub("huggingface_hub.utils").disable_progress_bars():  # these files are small
        snapshot = _download(name, revision, files)
    return Location(name, snapshot, revision=snapshot.name)


def _unloadable(name: str, cause: str, cure: str = _CURE) -> OptionError:
    return OptionError(f"Cannot load the pretrained model '{name}': {cause}", cure, "--pretrained")


def _hub(module: str = "huggingface_hub") -> Any:
    return import_extra(module, "pretrained", "A model from the hub")


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    hub = _hub()
    try:
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=patterns))
    except Exception as error:  # the hub's client lets the errors of its HTTP library through, whichever that is
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        spelling = f"Check its spelling, and --revision {revision}." if revision else "Check its spelling."
        raise _unloadable(name, f"{cause}\n{spelling}") from error
