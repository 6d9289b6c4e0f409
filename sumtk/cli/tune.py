import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sumtk.checkpoint import Checkpoint
from sumtk.cli.flags import Device, UserDir, with_flags
from sumtk.cli.generate import FLAGS
from sumtk.cli.sources import SourceReading, read_sources
from sumtk.errors import SumtkError
from sumtk.files import require_new
from sumtk.reading.lines import read_lines
from sumtk.scoring import Scorer
from sumtk.summarizer import Summarizer
from sumtk.summarizer.mert import tune

_SEARCH = {"beam", "lenpen", "min_len", "max_len", "no_repeat_ngram_size", "shortlist", "replace_unk", "batch_size"}


@with_flags(("Search", [field for field in FLAGS if field.name in _SEARCH]))
def command(
    given: dict[str, Any],
    input: Annotated[Path, typer.Option(help="The tuning set's texts, one a line. Never a test set.")],
    ref: Annotated[list[Path], typer.Option(help="Their references, one a line. Repeat it for several.")],
    model: Annotated[Path, typer.Argument(help="A model's or a run's folder.")] = Path("checkpoints"),
    output: Annotated[Path, typer.Option(help="Where to write the model with its weights.")] = Path("tuned"),
    protocol: Annotated[str | None, typer.Option(help="As for score.", show_default="the model's")] = None,
    measure: Annotated[Literal["rouge1", "rouge2", "rougeL"], typer.Option(help="What to raise.")] = "rouge1",
    rounds: Annotated[int, typer.Option(help="Most rounds of optimising and decoding again.", min=1)] = 5,
    encoding: Annotated[str, typer.Option(help="The encoding of the files that are read.")] = "utf-8",
    device: Device = "auto",
    user_dir: UserDir = None,
) -> None:
    """Fit the weights of the extractive features by MERT. For an abs model, the result is ABS+."""
    require_new(output)
    summarizer = Summarizer.load(model, device=device, user_dir=user_dir)
    scorer = Scorer(protocol or summarizer.pipeline.protocol)
    sources = list(read_sources(input, SourceReading(encoding=encoding), summarizer))
    columns = [list(read_lines(path, encoding)) for path in ref]
    for path, column in zip(ref, columns, strict=True):
        if len(column) != len(sources):
            raise SumtkError(
                f"{input} has {len(sources)} lines but {path} has {len(column)}. Give one reference a line."
            )
    rows = [(source, [*filter(str.strip, own)]) for source, *own in zip(sources, *columns, strict=True)]
    rows = [(source, own) for source, own in rows if source.tokens and own]
    if not rows:
        raise SumtkError(f"{input} has no text with a reference.")
    logging.getLogger("sumtk").info("Tuning on %d of %d inputs.", len(rows), len(sources))
    weights = tune(summarizer, [row[0] for row in rows], [row[1] for row in rows], given, scorer, measure, rounds)
    checkpoint = Checkpoint.load(model)
    checkpoint.search["extractive_weights"] = weights
    checkpoint.save(output)
    print(" ".join(f"{weight:.4f}" for weight in weights))
