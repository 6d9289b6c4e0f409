"""`sumtk tune`."""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from sumtk.apps.cli.common.flags import with_flags
from sumtk.apps.cli.common.model_flags import MODEL, SEARCH, open_summarizer, search_flags
from sumtk.apps.cli.common.score_input import AlignedFiles, Column, ReferenceReading, align
from sumtk.apps.cli.common.sources import with_tags
from sumtk.core.errors import SumtkError
from sumtk.core.files import require_new
from sumtk.core.options import build, fields
from sumtk.core.registry import import_user_dir
from sumtk.documents.lines import or_stdin
from sumtk.models.checkpoint import Checkpoint
from sumtk.scoring.rouge.scorer import protocol_for, scorer_for
from sumtk.summarizing.backend import Request
from sumtk.summarizing.choice import ModelChoice
from sumtk.training.mert import tune, tune_lm_weight

_SEARCH = (
    "beam",
    "lenpen",
    "min_len",
    "max_len",
    "no_repeat_ngram_size",
    "shortlist",
    "replace_unk",
    "batch_size",
    "unkpen",
)


@with_flags(
    ("Choosing a model", [MODEL["device"], MODEL["user_dir"]]),
    ("Search", [SEARCH[name] for name in _SEARCH]),
    ("Reading", fields(ReferenceReading).values()),
)
def command(
    given: dict[str, Any],
    input: Annotated[Path, typer.Option(help="The tuning set's texts: lines, a table or documents. Never a test set.")],
    ref: Annotated[list[Path], typer.Option(help="Their references, one per line or row. Repeat it for several.")],
    model: Annotated[Path, typer.Argument(help="A model's or a run's folder.")] = Path("checkpoints"),
    output: Annotated[Path, typer.Option(help="Where to write the model with its weights.")] = Path("tuned"),
    protocol: Annotated[str | None, typer.Option(help="As for score.", show_default="the model's")] = None,
    measure: Annotated[Literal["rouge1", "rouge2", "rougeL"], typer.Option(help="What to raise.")] = "rouge1",
    rounds: Annotated[int, typer.Option(help="Most rounds of optimising and decoding again.", min=1)] = 5,
    lm: Annotated[Path | None, typer.Option(help="Choose this language model's weight instead.")] = None,
) -> None:
    """Fit the weights of the extractive features by MERT, which makes ABS+ of abs, or choose --lm-weight."""
    require_new(output)
    if given.get("user_dir"):  # it may add readers
        import_user_dir(given["user_dir"])
    reading = build(ReferenceReading, given)
    files = AlignedFiles([input, *ref], reading)
    references = files.references(ref)
    texts = files.values(input, "source", "--source-field", reading.source_field)
    align([Column(ref[0], references, has_gaps=True), Column(input, texts)])

    summarizer = open_summarizer(ModelChoice.of([model], lm=lm, **given))
    checkpoint = Checkpoint.load(model)
    protocol = protocol or protocol_for(references, checkpoint.pipeline.protocol)
    scorer = scorer_for(protocol, checkpoint.pipeline.language)
    sources = list(with_tags(map(Request, texts), or_stdin(input), reading, summarizer))
    usable = [at for at, text in enumerate(texts) if checkpoint.pipeline.sentences(text)[0] and any(references[at])]
    if not usable:
        raise SumtkError(f"{input} has no text with a reference.")
    logging.getLogger("sumtk").info("Tuning on %d of %d inputs.", len(usable), len(sources))
    sources = [sources[index] for index in usable]
    references = [references[index] for index in usable]
    search = search_flags(given)
    if lm:
        weights = [tune_lm_weight(summarizer, sources, references, search, scorer, measure, rounds)]
        checkpoint.search["lm_weight"] = weights[0]
    else:
        weights = tune(summarizer, sources, references, search, scorer, measure, rounds)
        checkpoint.search["extractive_weights"] = weights
    checkpoint.save(output)
    print(" ".join(f"{weight:.4f}" for weight in weights))
