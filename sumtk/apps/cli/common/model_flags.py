"""The flags that choose a model and its search, which the commands share. Nothing here imports torch."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.core.options import fields
from sumtk.summarizing import Summarizer
from sumtk.summarizing.choice import ModelChoice
from sumtk.summarizing.options import GenerateOptions

_BY_MODEL = {
    "lm_weight", "beam", "lenpen", "lenpen_offset", "min_len", "max_len", "no_repeat_ngram_size", "max_source_len",
    "early_stopping", "unkpen", "shorten",
}  # fmt: skip
SEARCH = {
    name: replace(field, default="the model's") if name in _BY_MODEL else field
    for name, field in fields(GenerateOptions).items()
}
MODEL = {name: field for name, field in fields(ModelChoice).items() if name != "models"}
Models = Annotated[
    list[Path] | None, typer.Argument(help=fields(ModelChoice)["models"].help, show_default="checkpoints")
]


def search_flags(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in SEARCH}


def open_summarizer(choice: ModelChoice) -> Summarizer:
    summarizer = Summarizer(choice.open())
    if sys.modules.get("torch"):  # exports and baselines run without it
        from sumtk.models.runtime.devices import allow_tf32

        allow_tf32(False)
    return summarizer
