"""Every option of a run, from its layers: flags over a config file over a stored run over a preset over defaults."""

import dataclasses
import difflib
import logging
import math
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from sumtk.errors import SumtkError
from sumtk.options import Field, build, fields, flag
from sumtk.registry import ARCHITECTURES, CRITERIA
from sumtk.training.options import RunOptions, TrainOptions

DEFAULT_ARCH = "cross_s2s"
_LIMITS = {"max_update", "max_epoch", "max_minutes"}


@dataclasses.dataclass(frozen=True)
class Settings:
    arch: str
    model: Any
    train: TrainOptions
    run: RunOptions
    weights: dict[str, float]  # of the active criteria
    criteria: dict[str, Any]  # their options

    def values(self) -> dict[str, Any]:
        """Flat, by option name. `resolve` makes the same settings from them again."""
        parts = (self.model, self.train, self.run, *self.criteria.values())
        return {"arch": self.arch} | {name: value for part in parts for name, value in dataclasses.asdict(part).items()}


def read_config(path: Path) -> dict[str, Any]:
    """A TOML file's keys are train's flags, with hyphens or underscores."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SumtkError(f"{path} is not a TOML file in UTF-8: {error}.") from error
    for key in ("arch", "preset"):
        if not isinstance(table.get(key, ""), str):
            raise SumtkError(f'{path}: {key} takes one name in quotes, as in {key} = "NAME".')
    return {key.replace("-", "_"): value for key, value in table.items()}


def defaults(arch: str, preset: str | None) -> dict[str, Any]:
    architecture = ARCHITECTURES[arch]
    if preset is None:
        return dict(architecture.training_defaults)
    folder = Path(str(files("sumtk.training") / "presets"))
    presets = {path.stem: path for path in folder.glob("*.toml")}
    if preset not in presets:
        raise SumtkError(f"There is no preset {preset!r}. Choose from {', '.join(presets)}.")
    return {**architecture.training_defaults, **read_config(presets[preset]), **architecture.presets.get(preset, {})}


def _weights(terms: tuple[str, ...]) -> dict[str, float | None]:
    weights: dict[str, float | None] = {}
    for term in terms:
        name, colon, weight = term.partition(":")
        CRITERIA[name]
        try:
            weights[name] = number = float(weight) if colon else None
        except ValueError:
            number = math.nan
        if number is not None and not 0 <= number < math.inf:
            raise SumtkError(f"--criterion {term}: the weight must be a number of 0 or more, as in {name}:0.5.")
    return weights


def all_fields() -> dict[str, tuple[Field, list[str]]]:
    """The options of every architecture and criterion, each with the flags that bring it in."""
    found: dict[str, tuple[Field, list[str]]] = {}
    for registry, name_flag in ((ARCHITECTURES, "--arch"), (CRITERIA, "--criterion")):
        for name, cls in registry.all().items():
            for field in fields(cls.Options).values():
                found.setdefault(field.name, (field, []))[1].append(f"{name_flag} {name}")
    return found


def _refuse_unused(given: Mapping[str, Any], settings: Settings) -> None:
    used, others = settings.values(), all_fields()
    for name in sorted(given.keys() - used.keys()):
        if name in others:
            raise SumtkError(f"{flag(name)} has no effect on this run. It belongs to {', '.join(others[name][1])}.")
        close = difflib.get_close_matches(name, used, 1)
        hint = (
            f"Did you mean {flag(close[0])[2:]}?"
            if close
            else "Folders, --resume and --overwrite go on the command line."
        )
        raise SumtkError(f"The config file has the unknown key {flag(name)[2:]}. {hint}")


def resolve(given: Mapping[str, Any], stored: Mapping[str, Any] | None = None) -> Settings:
    """`given` is what the user set, by flag or config file. `stored` comes from a model that the run starts from."""
    given, stored = dict(given), dict(stored or {})
    arch = given.pop("arch", stored.get("arch", DEFAULT_ARCH))
    if stored.get("arch", arch) != arch:
        raise SumtkError(f"The stored model is a {stored['arch']}, not a {arch}. Leave out --arch.")
    values = defaults(arch, given.pop("preset", None))
    if _LIMITS & given.keys():  # a limit of the user's own replaces the default ones
        values = {name: value for name, value in values.items() if name not in _LIMITS}
    values |= ARCHITECTURES[arch].dependent_defaults(stored | given)
    values |= stored
    asked = _weights(fields(TrainOptions)["criterion"].check(given.get("criterion", values.get("criterion", ()))))
    if "criterion" not in stored:
        for name in (name for name, weight in asked.items() if weight != 0):
            values |= CRITERIA[name].implies
    values |= given

    model = build(ARCHITECTURES[arch].Options, values, given)
    weights = model.criteria()
    for name, weight in asked.items():
        weights[name] = weights.get(name, CRITERIA[name].default_weight) if weight is None else weight
    weights = {name: weight for name, weight in weights.items() if weight}
    if not weights:
        raise SumtkError("Every criterion has weight 0, so there is nothing to train.")
    criteria = {name: build(CRITERIA[name].Options, values, given) for name in weights}
    train, run = build(TrainOptions, values, given), build(RunOptions, values, given)
    settings = Settings(arch, model, train, run, weights, criteria)
    _refuse_unused(given, settings)
    if (
        train.lr_scheduler == "linear"
        and not train.total_num_update
        and all(vars(run)[name] is None for name in _LIMITS)
    ):
        raise SumtkError(
            "Linear decay needs an end: give --max-update, --max-epoch, --max-minutes or --total-num-update."
        )
    if train.best_checkpoint_metric != "perplexity" and not train.valid_summaries:
        raise SumtkError(f"Choosing the best model by {train.best_checkpoint_metric} needs --valid-summaries above 0.")
    return settings


def resumed_settings(given: Mapping[str, Any], stored: Mapping[str, Any]) -> Settings:
    before, settings = resolve({}, stored).values(), resolve(given, stored)
    for name, value in settings.values().items():
        if value == before.get(name):
            continue
        if name != "lr" and name not in fields(RunOptions):
            raise SumtkError(
                f"{flag(name)} was {before.get(name)} in this run and cannot become {value} on --resume. "
                "Leave it out, or start another run with --init-from."
            )
        logging.getLogger("sumtk").info("%s was %s, and is %s from here on.", flag(name), before[name], value)
    return settings


def fine_tuning_settings(given: Mapping[str, Any], header: Mapping[str, Any]) -> Settings:
    """The model keeps its options, and the data its lengths. Everything else starts from the defaults."""
    lengths = {name: header["training"][name] for name in ("vocab_size", "max_source_len", "max_target_len")}
    stored = {"arch": header["arch"], **header["options"], **lengths}
    for name, field in (fields(ARCHITECTURES[header["arch"]].Options) | fields(TrainOptions)).items():
        if field.from_scratch and given.get(name, stored.get(name)) != stored.get(name):
            raise SumtkError(f"{flag(name)} has no effect with --init-from: the model is made already.")
    return resolve(given, stored)
