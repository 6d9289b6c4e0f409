"""The flags that choose a model and its search, which `generate` and `serve` share. Nothing here imports torch."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.core.checksums import checksum
from sumtk.core.errors import SumtkError
from sumtk.core.hub import CONFIG, locate
from sumtk.core.options import fields
from sumtk.models.header import HEADER, model_folder, stored_files
from sumtk.models.runtime.precision import Precision
from sumtk.summarizing import Summarizer
from sumtk.summarizing.options import GenerateOptions

Models = Annotated[
    list[Path] | None,
    typer.Argument(help="Model or run folders. Several make an ensemble.", show_default="checkpoints"),
]
Pretrained = Annotated[
    str | None, typer.Option(help="Use a T5 or BART model as published: a name on the Hugging Face hub, or a folder.")
]
Prompt = Annotated[
    str | None,
    typer.Option(
        help="With --pretrained: what the model reads, with {text} for each input.",
        show_default='"summarize: {text}" for T5',
    ),
]
Revision = Annotated[str | None, typer.Option(help="With --pretrained: a branch, tag or commit on the hub.")]
LanguageModel = Annotated[Path | None, typer.Option(help="A language model's folder, weighted by --lm-weight.")]
PrecisionFlag = Annotated[
    Precision | None, typer.Option(help="int8 is faster on a CPU; bf16 and fp16 are for a GPU.", show_default="float32")
]

_BY_MODEL = {
    "lm_weight",
    "beam",
    "lenpen",
    "lenpen_offset",
    "min_len",
    "max_len",
    "no_repeat_ngram_size",
    "max_source_len",
    "early_stopping",
    "unkpen",
}
FLAGS = [
    replace(field, default="the model's") if name in _BY_MODEL else field
    for name, field in fields(GenerateOptions).items()
]
_MODEL_SUFFIXES = (".json", ".safetensors", ".onnx", ".data", ".npz", ".codes")


@dataclass(frozen=True, kw_only=True)
class ModelChoice:
    models: Sequence[Path] | None = None
    pretrained: str | None = None
    prompt: str | None = None
    revision: str | None = None
    lm: Path | None = None
    precision: str | None = None
    device: str = "auto"
    user_dir: Path | None = None

    def __post_init__(self) -> None:
        if self.pretrained is None and (self.prompt is not None or self.revision is not None):
            raise SumtkError(
                "--prompt and --revision have no effect without --pretrained. A trained model has its own."
            )
        if file := next(filter(Path.is_file, self.models or ()), None):
            raise SumtkError(f"{file} is not a model's folder, but a file. Did you mean --input {file}?")
        if self.pretrained is not None and self.models:
            raise SumtkError(f"Give a model's folder ({self.models[0]}) or --pretrained, not both.")

    @property
    def _folders(self) -> Sequence[Path]:
        return self.models or [Path("checkpoints")]

    def load(self) -> Summarizer:
        running: dict[str, Any] = {"device": self.device, "precision": self.precision, "lm": self.lm}
        if self.pretrained is None:
            summarizer = Summarizer.load(*self._folders, user_dir=self.user_dir, **running)
        else:
            summarizer = Summarizer.from_pretrained(self.pretrained, self.prompt, revision=self.revision, **running)
        if "torch" in sys.modules:  # an exported model runs without it
            from sumtk.models.runtime.devices import allow_tf32

            allow_tf32(False)
        return summarizer

    def describe(self) -> dict[str, Any]:
        """All of the choice that can change a summary, for `--resume`. Files count by content, so they may move."""
        if self.pretrained is None:
            model: Any = [_model_checksums(folder) for folder in self._folders]
        else:
            location = locate(self.pretrained, self.revision, [CONFIG])
            model = location.revision or _model_checksums(location.folder)
        return {
            "the model": model,
            "--prompt": self.prompt,
            "--lm": self.lm and _model_checksums(self.lm),
            "--precision": self.precision,
            "--device": self.device,
            "--user-dir": self.user_dir and _checksums(self.user_dir.rglob("*.py")),
        }


def _model_checksums(path: Path) -> list[str]:
    """Notes and outputs that a user keeps in the model's folder are left out."""
    folder = model_folder(path)
    files = {file for file in folder.iterdir() if file.suffix in _MODEL_SUFFIXES and file.is_file()}
    if (folder / HEADER).exists():
        files = {file for file in files if file.suffix != ".json"} | set(stored_files(folder))
    return _checksums(files)


def _checksums(files: Iterable[Path]) -> list[str]:
    return [checksum(file) for file in sorted(files)]
