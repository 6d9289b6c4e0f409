"""Which published models go to transformers, and what they consist of. Nothing here imports torch."""

from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.core.hub import CONFIG, Location, locate, model_within, read_json, version_of
from sumtk.core.hub_cache import ADAPTER_CONFIG, cached_snapshot, unloadable
from sumtk.models.pretrained.published import FAMILIES


def _folder(name: str, revision: str | None) -> Path:
    """A model that is cached needs no network."""
    cached = None if Path(name).expanduser().is_dir() else cached_snapshot(name, revision)
    return cached or locate(name, revision, [CONFIG, ADAPTER_CONFIG]).folder


def needs_transformers(name: str, revision: str | None) -> bool:
    folder = _folder(name, revision)
    return (folder / ADAPTER_CONFIG).is_file() or read_json(folder / CONFIG).get("model_type") not in FAMILIES


def versions_of(name: str, revision: str | None) -> list[Any]:
    """Of the model, and of an adapter's base."""
    folder = _folder(name, revision)
    bases = [_base_name(name, folder)] if (folder / ADAPTER_CONFIG).is_file() else []
    return [version_of(*each) for each in [(name, revision), *bases]]


def base_and_adapter(name: str, revision: str | None) -> tuple[Location, Location | None]:
    named = locate(name, revision, [CONFIG, ADAPTER_CONFIG])
    if not named.has(ADAPTER_CONFIG):
        return named, None
    if named.json(ADAPTER_CONFIG).get("megatron_config"):  # PEFT would import whatever module the file names
        raise unloadable(name, "it needs code of its own, which sumtk never runs.", "Give {flag} another model.")
    try:
        base = locate(*_base_name(name, named.folder), [CONFIG])
    except SumtkError as error:
        raise SumtkError(f"'{name}' is an adapter, whose {ADAPTER_CONFIG} names its base. {error}") from error
    if base.has(ADAPTER_CONFIG):
        raise unloadable(name, "its base has an adapter too.", "Merge that one with PEFT's merge_and_unload.")
    return base, named


def _base_name(name: str, folder: Path) -> tuple[str, str | None]:
    config = read_json(folder / ADAPTER_CONFIG)
    base = config.get("base_model_name_or_path")
    if not base or not isinstance(base, str):
        raise SumtkError(f"Put the name of the model that '{name}' adapts in base_model_name_or_path.")
    revision = None if model_within(Path(base).expanduser()) else config.get("revision")
    return base, revision if isinstance(revision, str) else None
