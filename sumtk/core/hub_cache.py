"""A model's files in the cache of the Hugging Face hub: downloading them, doing without the hub, and finding damage."""

import hashlib
import queue
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from typing import Any

from sumtk.core.errors import OptionError, SumtkError

CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"  # all that a PEFT adapter has in its place
CURE = "Give {flag} a name on the Hugging Face hub that this machine can reach, or a model's folder."
FETCH_AGAIN = "Copy the model again or, if it is from the hub, remove it from the cache with hf cache rm model/NAME."
_LOG_IN = "log in with hf auth login, or set HF_TOKEN"
# Seconds to wait for the hub to name its latest commit.
_PATIENCE_IF_CACHED = 3
_PATIENCE = 30


def unloadable(name: str, cause: str, cure: str = CURE) -> OptionError:
    return OptionError(f"Cannot load the pretrained model '{name}': {cause}", cure, "--pretrained")


def _hub(module: str = "huggingface_hub") -> Any:
    return import_module(module)  # only now, since it is slow to import


@dataclass(frozen=True)
class Snapshot:
    """One commit of a model."""

    name: str
    folder: Path  # named after the commit
    listed: tuple[str, ...]  # the files that the hub has
    failure: OptionError | None = None  # why the hub could not be asked, so that only the cache is used

    @classmethod
    def latest(cls, name: str, revision: str | None, patterns: list[str]) -> "Snapshot":
        """With those files of `patterns` that the model has, which should be small."""
        bars = _hub("huggingface_hub.utils")
        shown = not bars.are_progress_bars_disabled()
        bars.disable_progress_bars()
        try:
            snapshot = cls._find(name, revision)
            for pattern in patterns:
                snapshot.download(pattern)
            return snapshot
        finally:
            if shown:
                bars.enable_progress_bars()

    @classmethod
    def _find(cls, name: str, revision: str | None) -> "Snapshot":
        cached = cached_snapshot(name, revision)
        try:
            has_weights = cached and any(path.suffix in (".safetensors", ".bin") for path in cached.iterdir())
            info = _ask(name, revision, _PATIENCE_IF_CACHED if has_weights else _PATIENCE)
            listed = tuple(file.rfilename for file in info.siblings)
            if cached and cached.name == info.sha:
                return cls(name, cached, listed)
            # Asking by the revision, not the commit, makes the cache note which commit that is.
            first = ADAPTER_CONFIG if ADAPTER_CONFIG in listed else CONFIG
            return cls(name, Path(_hub().hf_hub_download(name, first, revision=revision)).parent, listed)
        except SumtkError:
            raise
        except Exception as error:  # the hub's client lets the errors of its HTTP library through, whichever that is
            if cached:
                return cls(name, cached, (), _explained(name, revision, error))
            raise _explained(name, revision, error) from error

    def download(self, pattern: str) -> None:
        for file in self.listed:
            if "/" not in file and fnmatch(file, pattern) and not (self.folder / file).is_file():
                try:
                    _hub().hf_hub_download(self.name, file, revision=self.folder.name)
                except Exception as error:
                    raise _explained(self.name, None, error) from error


def cached_snapshot(name: str, revision: str | None) -> Path | None:
    """The folder of the commit that the hub named when it was last asked. This does not ask it."""
    try:
        found = [_hub().try_to_load_from_cache(name, file, revision=revision) for file in (CONFIG, ADAPTER_CONFIG)]
    except (ValueError, OSError):  # no model can have that name, as asking the hub will tell
        return None
    return next((Path(config).parent for config in found if isinstance(config, str)), None)


def _ask(name: str, revision: str | None, seconds: float) -> Any:
    """In a thread, since the client's own time limit covers neither a name lookup nor a reply that trickles in."""
    model_info = _hub().HfApi().model_info
    outcomes: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def ask() -> None:
        try:
            outcomes.put(model_info(name, revision=revision, timeout=2 * seconds))
        except Exception as error:
            outcomes.put(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        outcome = outcomes.get(timeout=seconds)
    except queue.Empty:
        raise TimeoutError(f"no answer in {seconds} seconds") from None
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _explained(name: str, revision: str | None, error: Exception) -> OptionError:
    errors = _hub("huggingface_hub.errors")
    if isinstance(error, errors.GatedRepoError):
        page = f"{_hub('huggingface_hub.constants').ENDPOINT}/{name}"
        return unloadable(name, f"it is gated. Accept its terms at {page},", f"and then {_LOG_IN}.")
    if isinstance(error, errors.RevisionNotFoundError):
        return unloadable(name, f"it has no revision {revision}.", "Correct --revision, or leave it out.")
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        cure = f"Check its spelling or, if it is private, {_LOG_IN}."
        return unloadable(name, "there is no such folder, and the hub shows no such model.", cure)
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return unloadable(name, f"it has no {CONFIG}.", "Give {flag} a whole model that transformers wrote.")
    if isinstance(error, errors.OfflineModeIsEnabled):
        return unloadable(name, "the cache lacks it, or a part of it.", "Unset HF_HUB_OFFLINE to download it.")
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return unloadable(name, f"it could not be downloaded ({cause}).", "Try again, or give {flag} a model's folder.")


def verify(path: Path) -> None:
    """The cache links each large file to a blob that is named by its SHA-256. A blob is read once, until it changes."""
    if not path.is_symlink() or not re.fullmatch("[0-9a-f]{64}", expected := path.readlink().name):
        return
    status = path.stat()
    state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    note = Path(_hub("huggingface_hub.constants").HF_ASSETS_CACHE, "sumtk", "verified", expected)
    with suppress(OSError):
        if note.read_bytes() == state.encode():
            return
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != expected:
            raise SumtkError(f"{path} is damaged: its checksum differs. {fetch_again(path)}")
    with suppress(OSError):  # a read-only cache is checked at every start
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(state.encode())


def fetch_again(path: Path) -> str:
    """The cure for a damaged file. The hub's client never replaces one that it has."""
    if cached := next((folder for folder in path.parents if folder.name.startswith("models--")), None):
        return f"Delete the folder {cached}, and the model will be downloaded again."
    return "Copy the model again."
