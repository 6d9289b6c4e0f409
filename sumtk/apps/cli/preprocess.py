"""`sumtk preprocess`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.apps.api.preprocessing import SplitFields, preprocess
from sumtk.apps.cli.common.flags import with_flags
from sumtk.core.options import fields
from sumtk.data.preprocessing.preprocess import PreprocessOptions
from sumtk.documents.pairs import InputOptions
from sumtk.text.pipeline import PipelineOptions

SPLIT = "a prefix P (for P.src and P.tgt), a source file, a table, or CNN/DailyMail's .story or .bin files"


@with_flags(
    ("Reading", [*fields(InputOptions).values(), *fields(SplitFields).values()]),
    ("Tokens", fields(PipelineOptions).values()),
    ("Vocabulary and splits", fields(PreprocessOptions).values()),
)
def command(
    train: Annotated[Path, typer.Option(help=f"The training pairs: {SPLIT}.")],
    valid: Annotated[
        Path | None, typer.Option(help="The validation pairs. Without it, some are drawn from train.")
    ] = None,
    test: Annotated[Path | None, typer.Option(help="The test pairs, which all keep their place.")] = None,
    destdir: Annotated[Path, typer.Option(help="The text folder to write.")] = Path("text"),
    like: Annotated[
        Path | None, typer.Option(help="Prepare the text as this model's was, to fine-tune it or for an lm.")
    ] = None,
    *,
    given: dict[str, Any],
) -> None:
    """Tokenize pairs of texts and summaries into a text folder."""
    preprocess(train, valid, test, destdir=destdir, like=like, **given)
