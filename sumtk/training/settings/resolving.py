"""Every option of a run, from its layers: flags over a config file over a stored run over a preset over defaults."""

import dataclasses
import difflib
import logging
import math
import tomllib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.core.options import Field, build, fields, fields_of, flag
from sumtk.core.registry import ARCHITECTURES, CRITERIA
from sumtk.models import absent
from sumtk.training.settings.options import RunOptions, TrainOptions

DEFAULT_ARCH = "cross_s2s"
_LIMITS = {"max_update", "max_epoch", "max_minutes"}
# What a resumed run may change besides its RunOptions: each is the cure for some way in which a run can end.
_ADJUSTABLE = {"lr", "clip_norm", "total_num_update", "batch_size", "max_tokens", "valid_beam", "valid_summaries"}
_MAX_CONFIG_BYTES = 100_000


@dataclasses.dataclass(frozen=True)
class Settings:
    arch: str
    model: Any
    train: TrainOptions
    run: RunOptions
    weights: dict[str, float]  # of the active criteria
    criteria: dict[str, Any]  # their options

    def values(self) -> dict[str, Any]:
        """Flat, by option name. `resolve` makes the same settings from them again.

        In a stored run whose plug-in has one of sumtk's names, each part's value also stands as PART.NAME.
        """
        parts = {"model": self.model, "train": self.train, "run": self.run}
        parts |= {f"criterion_{name}": options for name, options in self.criteria.items()}
        found = [(part, name, getattr(own, name)) for part, own in parts.items() for name in fields_of(own)]
        owners = Counter(name for _, name, _ in found)
        flat = {"arch": self.arch} | {name: value for _, name, value in found}
        return flat | {f"{part}.{name}": value for part, name, value in found if owners[name] > 1}


def read_config(path: Path) -> dict[str, Any]:
    """A TOML file's keys are train's flags, with hyphens or underscores."""
    with path.open("rb") as file:
        data = file.read(_MAX_CONFIG_BYTES + 1)
    if len(data) > _MAX_CONFIG_BYTES:
        raise SumtkError(f"{path} is over the limit of {_MAX_CONFIG_BYTES:,} bytes for a config file. Name another.")
    if max(line.count(b".") for line in data.split(b"\n")) > 1000:  # tomllib's memory grows with the square of this
        raise SumtkError(f"{path} is nested too deeply. Write one flag a line, as in lr = 0.001.")
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise SumtkError(f"{path} is not a TOML file in UTF-8: {error}.") from error
    except RecursionError:
        raise SumtkError(f"{path} is nested too deeply. Write one flag a line, as in lr = 0.001.") from None
    values: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in values:
            raise SumtkError(f"{path} has {key} twice, with hyphens and with underscores. Keep one.")
        if name in ("arch", "preset") and not isinstance(value, str):
            raise SumtkError(f'{path}: {key} takes one name in quotes, as in {key} = "NAME".')
        if isinstance(value, dict):
            raise SumtkError(f"{path}: {key} is a table. Write one flag a line, with no headings, as in lr = 0.001.")
        values[name] = value
    return values


def defaults(arch: str, preset: str | None) -> dict[str, Any]:
    architecture = ARCHITECTURES[arch]
    if preset is None:
        return dict(architecture.training_defaults)
    presets = {path.stem: path for path in Path(__file__).with_name("presets").glob("*.toml")}
    if preset not in presets:
        raise SumtkError(f"There is no preset {preset!r}. Choose from {', '.join(presets)}.")
    return {**architecture.training_defaults, **read_config(presets[preset]), **architecture.presets.get(preset, {})}


def _weight(term: str) -> float | None:
    name, colon, text = term.partition(":")
    if not colon:
        return None
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise SumtkError(f"--criterion {term}: the weight must be a number of 0 or more, as in {name}:0.5.")


def _asked_criteria(values: Mapping[str, Any]) -> dict[str, float | None]:
    """The weights in `--criterion NAME[:WEIGHT]`, by name."""
    terms = fields(TrainOptions)["criterion"].check(values.get("criterion", ()))
    return {term.partition(":")[0]: _weight(term) for term in terms}


def declarations() -> dict[str, dict[str, Field]]:
    """Every option of train by name, and under that by what declares it, such as `--arch s2s`."""
    owners = [("sumtk train", TrainOptions), ("sumtk train", RunOptions)]
    for registry, name_flag in ((ARCHITECTURES, "--arch"), (CRITERIA, "--criterion")):
        owners += [(f"{name_flag} {name}", cls.Options) for name, cls in registry.all().items()]
    found: dict[str, dict[str, Field]] = {}
    for owner, options in owners:
        for name, field in fields(options).items():
            found.setdefault(name, {})[owner] = field
    return found


def _refuse_clashes(used: set[str], given: Mapping[str, Any], stored: Mapping[str, Any]) -> None:
    """A flag has one type, and sets one option of a run. What was stored in breach of that keeps its values."""
    declared = declarations()
    for name, owners in declared.items():
        if used.isdisjoint(owners) or (name in stored and name not in given):
            continue
        shared = len(owners.keys() & {*used, "sumtk train"}) > 1
        types = {(field.plain_kind, field.repeated) for field in owners.values()}
        if shared or (len(types) > 1 and name not in stored):
            raise SumtkError(f"The option {name} is declared by {' and by '.join(owners)}. Rename it in the plug-in.")
        if name.startswith("no_") and any(field.kind is bool for field in declared.get(name[3:], {}).values()):
            raise SumtkError(f"{flag(name)} is both an option and the opposite of {flag(name[3:])}. Rename it.")


def _refuse_unused(given: Mapping[str, Any], settings: Settings) -> None:
    used = settings.values()
    for name in sorted(given.keys() - used.keys()):
        if owners := declarations().get(name):
            raise SumtkError(f"{flag(name)} has no effect on this run. It belongs to {', '.join(owners)}.")
        hint = "Folders, --resume and --overwrite go on the command line."
        if close := difflib.get_close_matches(name, used, 1):
            hint = f"Did you mean {flag(close[0])[2:]}?"
        raise SumtkError(f"The config file has the unknown key {flag(name)[2:]}. {hint}")


def _refuse_contradictions(train: TrainOptions, run: RunOptions) -> None:
    has_limit = any(getattr(run, name) is not None for name in _LIMITS)
    if train.lr_scheduler == "linear" and not train.total_num_update and not has_limit:
        raise SumtkError(
            "Linear decay needs an end: give --max-update, --max-epoch, --max-minutes or --total-num-update."
        )
    if train.short_source_len and not train.total_num_update and not has_limit:
        raise SumtkError(
            "--short-source-len is for a share of the run, so give it an end: --max-update, --max-epoch or "
            "--max-minutes."
        )
    if train.short_source_len and train.short_source_len >= train.max_source_len:
        raise SumtkError(f"--short-source-len must be below --max-source-len, which is {train.max_source_len}.")
    if train.best_checkpoint_metric != "perplexity" and not train.valid_summaries:
        raise SumtkError(
            f"This run chooses its best model by {train.best_checkpoint_metric}, "
            "which needs --valid-summaries above 0. To do without summaries, add --best-checkpoint-metric perplexity."
        )


def resolve(given: Mapping[str, Any], stored: Mapping[str, Any] | None = None) -> Settings:
    """`given` is what the user set, by flag or config file. `stored` comes from a model that the run starts from."""
    given = dict(given)
    stored = dict(stored or {})
    arch = given.pop("arch", stored.get("arch", DEFAULT_ARCH))
    if stored.get("arch", arch) != arch:
        raise SumtkError(f"The stored model is a {stored['arch']}, not a {arch}. Leave out --arch.")
    architecture = ARCHITECTURES[arch]
    values = defaults(arch, given.pop("preset", None))
    if _LIMITS & given.keys():  # a limit of the user's own replaces the default ones
        values = {name: value for name, value in values.items() if name not in _LIMITS}
    values |= architecture.dependent_defaults(stored | given) | stored
    asked = _asked_criteria(values | given)
    for name, weight in asked.items():
        if weight != 0 and "criterion" not in stored:
            values |= CRITERIA[name].implies
    values |= given

    def make(part: str, options: type) -> Any:
        own = {name: values[f"{part}.{name}"] for name in fields(options) if f"{part}.{name}" in values}
        return build(options, values | own, given)

    model = make("model", architecture.Options)
    weights = model.criteria()
    for name, weight in asked.items():
        weights[name] = weights.get(name, CRITERIA[name].default_weight) if weight is None else weight
    weights = {name: weight for name, weight in weights.items() if weight}
    if not weights:
        raise SumtkError("Every criterion has weight 0, so there is nothing to train.")
    _refuse_clashes({f"--arch {arch}", *(f"--criterion {name}" for name in weights)}, given, stored)
    criteria = {name: make(f"criterion_{name}", CRITERIA[name].Options) for name in weights}
    settings = Settings(arch, model, make("train", TrainOptions), make("run", RunOptions), weights, criteria)
    _refuse_unused(given, settings)
    _refuse_contradictions(settings.train, settings.run)
    return settings


def resumed_settings(given: Mapping[str, Any], stored: Mapping[str, Any]) -> Settings:
    before = resolve({}, absent.OPTIONS | dict(stored)).values()
    if unknown := stored.keys() - before.keys():
        raise SumtkError(f"The run has the unknown option {min(unknown)}. Upgrade sumtk, or the plug-in that wrote it.")
    settings = resolve(given, before)  # now complete, so a preset cannot set an option that is newer than the run
    for key, value in settings.values().items():
        if value == before.get(key):
            continue
        name = key.rpartition(".")[2]
        if name not in _ADJUSTABLE and name not in fields(RunOptions):
            raise SumtkError(
                f"{flag(name)} was {before.get(key)} in this run and cannot become {value} on --resume. "
                "Leave it out, or start another run with --init-from."
            )
        logging.getLogger("sumtk").info("%s was %s, and is %s from here on.", flag(key), before.get(key), value)
    return settings


def fine_tuning_settings(given: Mapping[str, Any], header: Mapping[str, Any], path: Path) -> Settings:
    """The model keeps its options, and the data its lengths. Everything else starts from the defaults.

    `header` comes from the file `path`.
    """
    own = fields(ARCHITECTURES[header["arch"]].Options)
    # No preset may set an option that is newer than the model.
    stored = {name: absent.OPTIONS.get(name, field.default) for name, field in own.items()} | header["options"]
    stored |= {key: value for key, value in header["training"].items() if "." in key}
    for name in ("vocab_size", "max_source_len", "max_target_len"):
        stored[name] = header["training"].get(f"train.{name}", header["training"].get(name))
        if wanted := fields(TrainOptions)[name].wanted(stored[name]):
            raise SumtkError(f"{path} is damaged: training.{name} must be {wanted}. Copy the folder again.")
    for name, field in (own | fields(TrainOptions)).items():
        if field.from_scratch and name in given and field.check(given[name]) != field.check(stored[name]):
            raise SumtkError(f"{flag(name)} has no effect with --init-from: the model is made already.")
    return resolve(given, stored | {"arch": header["arch"]})
