"""Every option of a run, from its layers: flags over a config file over a stored run over a preset over defaults."""

import dataclasses
import difflib
import logging
import math
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.core.options import Field, build, fields, fields_of, flag, is_built_in
from sumtk.core.registry import ARCHITECTURES, CRITERIA
from sumtk.training.settings.namesakes import (
    SHARED,
    Layer,
    flatten,
    plug_in_fields,
    refuse_ambiguous,
    takes,
    values_for,
)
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
        """Flat, by option name. `resolve` makes the same settings from them again."""
        parts = {"model": self.model, "train": self.train, "run": self.run}
        parts |= {f"criterion_{name}": options for name, options in self.criteria.items()}
        return {"arch": self.arch} | flatten(parts)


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


def _default_layers(arch: str, preset: str | None) -> list[Layer]:
    architecture = ARCHITECTURES[arch]
    layers = [Layer(architecture.training_defaults, is_built_in(architecture))]
    if preset is None:
        return layers
    folder = Path(str(files("sumtk.training.settings") / "presets"))
    presets = {path.stem: path for path in folder.glob("*.toml")}
    if preset not in presets:
        raise SumtkError(f"There is no preset {preset!r}. Choose from {', '.join(presets)}.")
    layers.append(Layer(read_config(presets[preset]), from_sumtk=True))
    layers.append(Layer(architecture.presets.get(preset, {}), is_built_in(architecture)))
    return layers


def defaults(arch: str, preset: str | None) -> dict[str, Any]:
    return {name: value for layer in _default_layers(arch, preset) for name, value in layer.values.items()}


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


def chosen_options(arch: str, values: Mapping[str, Any]) -> list[type]:
    """The options classes of the architecture, and of the criteria that `values` asks for."""
    criteria = {CRITERIA[name]: weight for name, weight in _asked_criteria(values).items()}
    return [ARCHITECTURES[arch].Options, *(each.Options for each, weight in criteria.items() if weight != 0)]


def all_fields() -> dict[str, tuple[Field, list[str]]]:
    """The options of every architecture and criterion, each with the flags that bring it in."""
    found: dict[str, tuple[Field, list[str]]] = {}
    for registry, name_flag in ((ARCHITECTURES, "--arch"), (CRITERIA, "--criterion")):
        for name, cls in registry.all().items():
            for field in fields(cls.Options).values():
                found.setdefault(field.name, (field, []))[1].append(f"{name_flag} {name}")
    return found


def _refuse_unused(given: Mapping[str, Any], settings: Settings) -> None:
    used = settings.values()
    others = all_fields()
    for name in sorted(given.keys() - used.keys()):
        if name in others:
            raise SumtkError(f"{flag(name)} has no effect on this run. It belongs to {', '.join(others[name][1])}.")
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
    if train.best_checkpoint_metric != "perplexity" and not train.valid_summaries:
        raise SumtkError(
            f"This run chooses its best model by {train.best_checkpoint_metric}, "
            "which needs --valid-summaries above 0. To do without summaries, add --best-checkpoint-metric perplexity."
        )


def _dependent_layer(architecture: Any, chosen: dict[str, Any], claimed: Mapping[str, Field]) -> Layer:
    """The defaults that follow from what was chosen. The architecture is not shown a namesake of its own option."""
    own = fields(architecture.Options)
    shown = {name: chosen[name] for name in chosen if name not in own or takes(own[name], Layer(chosen), claimed)}
    shown = values_for("model", architecture.Options, [Layer(chosen)], claimed) | shown
    return Layer(architecture.dependent_defaults(shown), is_built_in(architecture))


def _without_limits(layer: Layer) -> Layer:
    return Layer({name: value for name, value in layer.values.items() if name not in _LIMITS}, layer.from_sumtk)


def resolve(given: Mapping[str, Any], stored: Mapping[str, Any] | None = None) -> Settings:
    """`given` is what the user set, by flag or config file. `stored` comes from a model that the run starts from."""
    given = dict(given)
    stored = dict(stored or {})
    arch = given.pop("arch", stored.get("arch", DEFAULT_ARCH))
    if stored.get("arch", arch) != arch:
        raise SumtkError(f"The stored model is a {stored['arch']}, not a {arch}. Leave out --arch.")
    architecture = ARCHITECTURES[arch]
    preset = given.pop("preset", None)
    chosen = defaults(arch, preset) | stored | given
    asked = _asked_criteria(chosen)
    classes = chosen_options(arch, chosen)
    refuse_ambiguous(classes, given)
    claimed = plug_in_fields(classes)

    layers = _default_layers(arch, preset)
    if _LIMITS & given.keys():  # a limit of the user's own replaces the default ones
        layers = [_without_limits(layer) for layer in layers]
    layers.append(_dependent_layer(architecture, stored | given, claimed))
    layers.append(Layer(stored))
    for name, weight in asked.items():
        if weight != 0 and "criterion" not in stored:
            layers.append(Layer(CRITERIA[name].implies, is_built_in(CRITERIA[name])))
    layers.append(Layer(given))

    def make(part: str, options: type) -> Any:
        set_by_user = values_for(part, options, [Layer(given)], claimed)
        return build(options, values_for(part, options, layers, claimed), set_by_user)

    model = make("model", architecture.Options)
    weights = model.criteria()
    for name, weight in asked.items():
        weights[name] = weights.get(name, CRITERIA[name].default_weight) if weight is None else weight
    weights = {name: weight for name, weight in weights.items() if weight}
    if not weights:
        raise SumtkError("Every criterion has weight 0, so there is nothing to train.")
    claimed |= plug_in_fields(CRITERIA[name].Options for name in weights)  # the model may have brought its own
    criteria = {name: make(f"criterion_{name}", CRITERIA[name].Options) for name in weights}
    settings = Settings(arch, model, make("train", TrainOptions), make("run", RunOptions), weights, criteria)
    _refuse_unused(given, settings)
    _refuse_contradictions(settings.train, settings.run)
    return settings


def resumed_settings(given: Mapping[str, Any], stored: Mapping[str, Any]) -> Settings:
    before = resolve({}, stored).values()
    if unknown := stored.keys() - before.keys():
        raise SumtkError(f"The run has the unknown option {min(unknown)}. Upgrade sumtk, or the plug-in that wrote it.")
    settings = resolve(given, before)  # an option that is newer than the run keeps its default, whatever a preset says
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
    # An option that is newer than the model keeps its default, whatever a preset says.
    newer = {name: field.default for name, field in fields(ARCHITECTURES[header["arch"]].Options).items()}
    kept = {"model": newer | header["options"], "train": {}}
    for name in ("vocab_size", "max_source_len", "max_target_len"):
        value = header["training"].get(f"train.{name}", header["training"].get(name))
        if wanted := fields(TrainOptions)[name].wanted(value):
            raise SumtkError(f"{path} is damaged: training.{name} must be {wanted}. Copy the folder again.")
        kept["train"][name] = value
    stored = {"arch": header["arch"]}
    for part, values in kept.items():
        stored |= {f"{part}.{name}": value for name, value in values.items()}
        stored |= {name: value for name, value in values.items() if name in SHARED}
    settings = resolve(given, stored)
    for part, values in kept.items():
        options = getattr(settings, part)
        for name, field in fields_of(options).items():
            changed = name in given and getattr(options, name) != field.check(values.get(name, field.default))
            if field.from_scratch and changed:
                raise SumtkError(f"{flag(name)} has no effect with --init-from: the model is made already.")
    return settings
