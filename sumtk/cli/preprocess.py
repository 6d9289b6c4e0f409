"""`sumtk preprocess`."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from sumtk.cli.flags import Command, note_dropped_values, with_flags
from sumtk.errors import SumtkError
from sumtk.model_header import model_folder, read_model_header
from sumtk.options import build, fields, flag, option
from sumtk.preparing.preprocess import PreprocessOptions, preprocess
from sumtk.reading.formats import options_among
from sumtk.reading.lines import STDIN, or_stdin
from sumtk.reading.pairs import Input, InputOptions
from sumtk.text.pipeline import Pipeline, PipelineOptions, check_language

SPLIT = "a prefix P (for P.src and P.tgt), a source file, a table, or a folder of .story files"
_TABLES = {"csv", "tsv", "jsonl", "json", "parquet", "lcsts", "story"}


@dataclasses.dataclass(frozen=True)
class SplitFields:
    valid_source_field: str | None = option(None, "In place of --source-field, for --valid.")
    valid_target_field: tuple[str, ...] = option((), "In place of --target-field, for --valid.")
    test_source_field: str | None = option(None, "In place of --source-field, for --test.")
    test_target_field: tuple[str, ...] = option((), "In place of --target-field, for --test.")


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
    named = {"train": train, "valid": valid, "test": test}
    inputs = _find_inputs({split: path for split, path in named.items() if path}, reading, given)
    _refuse_idle_reading_flags(inputs, given)
    if pipeline.tokenizer == "char":
        _refuse(given, ["bpe_merges"], "with --tokenizer char, which leaves nothing to merge")
    if test:
        _refuse(given, ["test_size"], "with --test")
    if valid and not (options.valid_size or options.test_size):
        _refuse(given, ["seed"], "with --valid, unless --valid-size or --test-size draws pairs from it")
    preprocess(inputs, destdir, pipeline, options, vocabulary_hash)


def make_command(arguments: Sequence[str]) -> Command:
    note_dropped_values(arguments)
    return command


def _find_inputs(paths: Mapping[str, Path], reading: InputOptions, given: Mapping[str, Any]) -> dict[str, Input]:
    if list(paths.values()).count(STDIN) > 1:
        raise SumtkError("Only one input can come from stdin. Name a file for the others.")
    split_fields = dataclasses.asdict(build(SplitFields, given))
    inputs = {}
    for split, path in paths.items():
        options = options_among(or_stdin(path), [or_stdin(each) for each in paths.values()], reading)
        own = {name: split_fields.get(f"{split}_{name}") for name in ("source_field", "target_field")}
        changes: dict[str, Any] = {name: value for name, value in own.items() if value}
        shares_fields = len(set(paths.values())) > 1 and "target_field" not in changes
        inputs[split] = Input.find(path, dataclasses.replace(options, **changes), shares_fields)
    return inputs


def _refuse_idle_reading_flags(inputs: Mapping[str, Input], given: Mapping[str, Any]) -> None:
    formats = {each.format for each in inputs.values()}
    for names, wanted, what in (
        (["source_suffix", "target_suffix"], {"lines"}, "line-aligned files"),
        (["source_field", "target_field"], _TABLES, "a table"),
        (["header", "delimiter", "quoting"], {"csv", "tsv"}, "a CSV or TSV file"),
        (["target_sentences"], {"jsonl", "json", "parquet"}, "a JSON or Parquet file, whose fields can be lists"),
        (["min_rating"], {"lcsts"}, "an LCSTS file"),
        (["encoding"], formats - {"parquet"}, "a text file"),
    ):
        if not formats & wanted:
            _refuse(given, names, f"without {what}")
    if given.get("input_format") not in formats:
        _refuse(given, ["input_format"], "on a prefix or a folder")
    for split in ("valid", "test"):
        if split not in inputs or inputs[split].targets:
            _refuse(given, [f"{split}_source_field", f"{split}_target_field"], f"without a table as --{split}")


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
