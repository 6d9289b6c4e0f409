"""A user's own endpoint, kept in a file. None in the working directory counts: it could send texts elsewhere."""

import logging
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs

from sumtk.core.errors import SumtkError
from sumtk.summarizing.choice import DefaultChoice, ModelChoice
from sumtk.summarizing.endpoint.address import KEY_VARIABLE, Address

VARIABLE = "SUMTK_CONFIG"
_KEYS = ("endpoint", "model", "window", "concurrency", "timeout")
_NAMING_ANOTHER = ("models", "pretrained", "baseline", "endpoint")


def config_path() -> Path | None:
    """The file, if there is one."""
    if named := os.environ.get(VARIABLE):
        if not Path(named).expanduser().exists():
            raise SumtkError(f"{VARIABLE} names {named}, which does not exist. Correct it, or unset it.")
        return Path(named).expanduser()
    usual = platformdirs.user_config_path("sumtk", appauthor=False) / "config.toml"
    return usual if usual.is_absolute() and usual.exists() else None


def configured_choice(given: Mapping[str, Any] | None = None) -> ModelChoice | None:
    """The file's endpoint under the flags `given`, and a line in the log that says where texts will go.

    None if there is no file, if it is empty, or if the flags name something else that summarizes.
    """
    given = {name: value for name, value in (given or {}).items() if value is not None}
    if any(given.get(name) for name in _NAMING_ANOTHER):
        return None
    path = config_path()
    kept = _read(path) if path else {}
    if not kept:
        return None
    if given.get("model", kept.get("model")) != kept.get("model"):
        kept.pop("window", None)  # it is the other model's
    choice = ModelChoice.of(**(kept | given))
    # A warning, so that a Python program shows it too.
    level = logging.INFO if Address.of(kept["endpoint"]).is_local else logging.WARNING
    logging.getLogger("sumtk").log(
        level, "Texts go to %s at %s, as %s says.", choice.model, Address.of(kept["endpoint"]), path
    )
    return choice


def usual_choice(given: Mapping[str, Any]) -> ModelChoice:
    """What the flags `given` name, or else the file's endpoint, or else the default models."""
    if configured := configured_choice(given):
        return configured
    is_named = any(given.get(name) for name in _NAMING_ANOTHER)
    return ModelChoice.of(**given) if is_named else DefaultChoice.of(**given)


def _read(path: Path) -> dict[str, Any]:
    try:
        kept = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise SumtkError(f"{path} is not UTF-8. Save it as that.") from None
    except tomllib.TOMLDecodeError as error:
        raise SumtkError(f'{path} is not TOML: {error}. Write each line as in model = "NAME".') from None
    if unknown := next((name for name in kept if name not in _KEYS), None):
        raise SumtkError(f"{path} cannot hold {unknown}, only {', '.join(_KEYS)}. A key goes in {KEY_VARIABLE}.")
    if kept and not isinstance(kept.get("endpoint"), str):
        raise SumtkError(f'{path} names no endpoint. Add one, as in endpoint = "http://localhost:11434/v1".')
    try:
        ModelChoice.of(**kept)
    except SumtkError as error:
        raise SumtkError(f"{path}: {error}") from None
    return kept
