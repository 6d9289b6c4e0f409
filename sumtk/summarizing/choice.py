"""The one way to name what summarizes, for every command and for Python. Nothing here imports torch."""

import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import xxhash

from sumtk.core.checksums import checksum
from sumtk.core.errors import SumtkError
from sumtk.core.hub import version_of
from sumtk.core.options import Needs, build, flag, option
from sumtk.core.registry import import_user_dir
from sumtk.models.header import HEADER, is_export, model_folder, stored_files
from sumtk.summarizing.backend import Backend
from sumtk.summarizing.baselines.backend import Baseline
from sumtk.summarizing.endpoint.address import Address
from sumtk.summarizing.transformers.finding import needs_transformers, versions_of

_MODEL_SUFFIXES = (".json", ".safetensors", ".onnx", ".data", ".npz", ".codes")
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
_PRETRAINED: Needs = ("--pretrained", lambda choice: choice.pretrained is not None)
_ENDPOINT: Needs = ("--endpoint. A published model goes after --pretrained", lambda choice: choice.endpoint is not None)
_PROMPTED: Needs = (
    "--pretrained or --endpoint. A trained model has its own",
    lambda choice: choice.pretrained is not None or choice.endpoint is not None,
)
_NO_SAY_IN_A_SUMMARY = ("concurrency", "timeout")


@dataclass(frozen=True, kw_only=True)
class ModelChoice:
    models: tuple[str, ...] = option((), "Model or run folders. Several make an ensemble.")
    pretrained: str | None = option(
        None, "Use a model as published, or an adapter: a name on the Hugging Face hub, or a folder."
    )
    prompt: str | None = option(
        None,
        'All that the model reads, with {text} for each input. T5\'s is "summarize: {text}".',
        needs=_PROMPTED,
    )
    revision: str | None = option(None, "With --pretrained: a branch, tag or commit on the hub.", needs=_PRETRAINED)
    endpoint: str | None = option(
        None, "Use an OpenAI-compatible chat server, such as http://localhost:11434/v1. Its key is in SUMTK_API_KEY."
    )
    model: str | None = option(None, "With --endpoint: the model's name on that server.", needs=_ENDPOINT)
    window: int | None = option(
        None, "With --endpoint: the tokens it holds, reply included, if it does not tell.", min=256, needs=_ENDPOINT
    )
    concurrency: int = option(8, "With --endpoint: requests at a time.", min=1, max=256, needs=_ENDPOINT)
    timeout: float = option(
        300.0, "With --endpoint: seconds without any reply, after which to try again.", min=0.1, needs=_ENDPOINT
    )
    baseline: Literal["lead", "lexrank"] | None = option(
        None, "Use no model: take each text's first sentences, or its most central."
    )
    language: str = option(
        "en", "The texts' language code, for finding sentences.", needs=("--baseline", lambda choice: choice.baseline)
    )
    lm: str | None = option(None, "A language model's folder, weighted by --lm-weight.")
    precision: Literal["float32", "int8", "bf16", "fp16"] | None = option(
        None, "int8 for a published T5 or BART on a CPU, and float32 for most others. bf16 and fp16 are for a GPU."
    )
    device: str = option("auto", "auto, cpu, cuda or cuda:N. A model that runs in transformers takes mps too.")
    user_dir: str | None = option(None, "A folder of plug-ins: architectures, attention, criteria, readers.")

    def __post_init__(self) -> None:
        if file := next(filter(os.path.isfile, self.models), None):
            raise SumtkError(f"{file} is not a model's folder, but a file. Did you mean --input {file}?")
        if self.models and (other := self._first_given("baseline", "pretrained", "endpoint")):
            raise SumtkError(f"Give a model's folder ({self.models[0]}) or {other}, not both. Texts go after --input.")
        if self.baseline and (unused := self._first_given("pretrained", "endpoint", "lm", "precision")):
            raise SumtkError(f"{unused} has no effect with {Baseline.name}. Leave it out.")
        if self.pretrained is not None and self.lm is not None:
            raise SumtkError(f"--lm cannot guide {self.pretrained}, which writes a pretrained tokenizer's pieces.")
        if self.endpoint is not None:
            Address.of(self.endpoint)
            if unused := self._first_given("pretrained", "lm", "precision"):
                raise SumtkError(f"{unused} has no effect with --endpoint. Leave it out.")

    def _first_given(self, *names: str) -> str | None:
        return next((flag(name) for name in names if getattr(self, name) is not None), None)

    @classmethod
    def of(cls, models: Iterable[str | Path] | None = None, **given: Any) -> "ModelChoice":
        """From what a user gave, among any other flags. None stands for a thing that was left out."""
        stated = {name: value for name, value in given.items() if value is not None}
        values = {name: str(value) if isinstance(value, os.PathLike) else value for name, value in stated.items()}
        return build(cls, values | {"models": [str(each) for each in models or ()]}, values)

    @property
    def folders(self) -> tuple[str, ...]:
        return self.models or ("checkpoints",)

    def open(self) -> Backend:
        backend = self._open()
        if self.pretrained is not None or self.endpoint is not None:  # a trained model keeps the cut that it learnt
            backend.defaults = {**backend.defaults, "long": "whole"}
        return backend

    def _open(self) -> Backend:
        if self.baseline:
            return Baseline(self.baseline, self.language)
        if self.endpoint is not None:
            from sumtk.summarizing.endpoint.backend import EndpointBackend

            how = (self.prompt, self.window, self.concurrency, self.timeout)
            return EndpointBackend.open(self.endpoint, self.model, *how)
        first = Path(self.folders[0])
        if not self.models and self.pretrained is None and not first.exists():
            raise SumtkError(
                "No model was named. Give --pretrained google/flan-t5-base to download one, --baseline lead to do "
                "without, or the folder of one that you have trained."
            )
        if _HUB_NAME.fullmatch(first.as_posix()) and not first.parent.exists():
            raise SumtkError(
                f"{first} is not a model: there is no such folder. If it is a name on the Hugging Face hub, "
                f"give --pretrained {first}, or in Python call Summarizer.from_pretrained."
            )
        if self.pretrained is None and any(map(is_export, self.folders)):
            from sumtk.summarizing.neural.load_export import load_export

            return load_export(self.folders, self.device, self.precision, self.lm)

        if self.pretrained is not None and needs_transformers(self.pretrained, self.revision):
            from sumtk.summarizing.transformers.loading import load_transformers

            return load_transformers(self.pretrained, self.prompt, self.revision, self.device, self.precision)

        if self.pretrained is not None and self._is_converted():
            from sumtk.summarizing.neural.load_converted import load_converted

            return load_converted(self.pretrained, self.prompt, self.revision)

        if self.precision == "int8" and len(self.folders) == 1 and not self.user_dir and self._is_converted():
            from sumtk.summarizing.neural.load_converted import is_tuned, load_tuned

            if is_tuned(self.folders[0]):
                return load_tuned(self.folders[0])

        from sumtk.summarizing.neural.loading import load_pretrained, load_stored

        running = (self.device, self.precision or "float32")
        if self.pretrained is not None:
            return load_pretrained(self.pretrained, self.prompt, self.revision, *running)
        if self.user_dir:
            import_user_dir(self.user_dir)
        return load_stored(self.folders, *running, self.lm)

    def _is_converted(self) -> bool:
        from sumtk.summarizing.neural.load_converted import is_converted

        return self.lm is None and is_converted(self.device, self.precision)

    def describe(self) -> dict[str, Any]:
        """All of the choice that can change a summary, for `--resume`. Files count by content, so they may move."""
        model: Any = None
        if self.pretrained is not None and needs_transformers(self.pretrained, self.revision):
            model = versions_of(self.pretrained, self.revision)
        elif self.pretrained is not None:
            from sumtk.summarizing.neural.load_converted import identity_of

            model = (identity_of if self._is_converted() else version_of)(self.pretrained, self.revision)
        elif not self.baseline and self.endpoint is None:
            model = [_model_checksums(folder) for folder in self.folders]
        left_out = ("models", "pretrained", "revision", *_NO_SAY_IN_A_SUMMARY)
        named = {name: value for name, value in asdict(self).items() if name not in left_out}
        named["endpoint"] = self.endpoint and xxhash.xxh3_64_hexdigest(Address.of(self.endpoint).url("").encode())
        named["lm"] = self.lm and _model_checksums(self.lm)
        named["user_dir"] = self.user_dir and _checksums(Path(self.user_dir).rglob("*.py"))
        return {"the model": model} | {flag(name): value for name, value in named.items()}


class DefaultChoice(ModelChoice):
    """Where nothing is named, and a run's folder is not what is meant."""

    def open(self) -> Backend:
        from sumtk.summarizing.default import DefaultModels

        return DefaultModels(self.device, self.precision)


def _model_checksums(path: str | Path) -> list[str]:
    """Notes and outputs that a user keeps in the model's folder are left out."""
    folder = model_folder(Path(path))
    files = {file for file in folder.iterdir() if file.suffix in _MODEL_SUFFIXES and file.is_file()}
    if (folder / HEADER).exists():
        files = {file for file in files if file.suffix != ".json"} | set(stored_files(folder))
    return _checksums(files)


def _checksums(files: Iterable[Path]) -> list[str]:
    return [checksum(file) for file in sorted(files)]
