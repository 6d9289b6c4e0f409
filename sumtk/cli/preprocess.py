"""`sumtk preprocess`."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.cli.flags import with_flags
from sumtk.errors import SumtkError
from sumtk.model_header import model_folder, read_model_header
from sumtk.options import build, fields, flag
from sumtk.preparing.preprocess import PreprocessOptions, preprocess
from sumtk.reading.pairs import Input, InputOptions
from sumtk.reading.readers import format_of
from sumtk.text.pipeline import Pipeline, PipelineOptions, check_language

SPLIT = "a prefix P (for P.src and P.tgt), a source file, a table, or a folder of .story files"


@with_flags(
    ("Reading", fields(InputOptions).values()),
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
    like: Annotated[Path | None, typer.Option(help="Prepare the text as this model's was, to fine-tune it.")] = None,
    *,
    given: dict[str, Any],
) -> None:
    """Tokenize pairs of texts and summaries into a text folder."""
    reading = build(InputOptions, given, given)
    vocabulary_hash = None
    if like:
        _refuse(given, [*fields(PipelineOptions), "min_count", "bpe_merges"], "with --like: the model decides it")
        vocabulary_hash = read_model_header(like)["vocabulary_hash"]
        pipeline = Pipeline.load(model_folder(like))
    else:
        if given.get("tokenizer") == "verbatim":
            given = _verbatim(given)
        pipeline = Pipeline(**dataclasses.asdict(build(PipelineOptions, given, given)))
        check_language(pipeline.language)
    options = build(PreprocessOptions, given, given)
    paths = {"train": train, "valid": valid, "test": test}
    inputs = {split: Input.find(path, reading) for split, path in paths.items() if path}

    formats = {"lines" if each.targets else format_of(each.source, reading.encoding) for each in inputs.values()}
    for names, wanted, what in (
        (["source_suffix", "target_suffix"], {"lines"}, "line-aligned files"),
        (["source_field", "target_field"], {"csv", "tsv", "jsonl", "json", "parquet", "lcsts", "story"}, "a table"),
        (["header"], {"csv", "tsv"}, "a CSV or TSV file"),
        (["target_sentences"], {"jsonl", "json", "parquet"}, "a JSON or Parquet file, whose fields can be lists"),
        (["min_rating"], {"lcsts"}, "an LCSTS file"),
        (["encoding"], formats - {"parquet"}, "a text file"),
    ):
        if not formats & wanted:
            _refuse(given, names, f"without {what}")
    if pipeline.tokenizer == "char":
        _refuse(given, ["bpe_merges"], "with --tokenizer char, which leaves nothing to merge")
    if test:
        _refuse(given, ["test_size"], "with --test")
    if valid and not (options.valid_size or options.test_size):
        _refuse(given, ["seed"], "with --valid, unless --valid-size or --test-size draws pairs from it")
    preprocess(inputs, destdir, pipeline, options, vocabulary_hash)


def _verbatim(given: Mapping[str, Any]) -> dict[str, Any]:
    """The flags, with those added that keep a text as it is written."""
    unchanged = {"lowercase": False, "mask_digits": False, "min_count": 1, "bpe_merges": None}
    changing = [name for name, value in unchanged.items() if given.get(name, value) != value]
    _refuse(given, changing, "with --tokenizer verbatim, which keeps the text as written")
    return {**given, **unchanged}


def _refuse(given: Mapping[str, Any], names: Iterable[str], reason: str) -> None:
    for name in names:
        if name in given:
            raise SumtkError(f"{flag('no_' + name if given[name] is False else name)} has no effect {reason}.")
