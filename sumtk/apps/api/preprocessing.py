"""`sumtk.preprocess`: its options checked against one another and against the inputs."""

import dataclasses
import os
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sumtk.apps.api.calling import Data, PathLike, as_given, as_path, public_call
from sumtk.core.errors import SumtkError
from sumtk.core.options import build, fields, flag, option
from sumtk.data.preprocessing.origins import Listed, Origin, Unpaired
from sumtk.data.preprocessing.preprocess import PreprocessOptions, write_text_folder
from sumtk.documents.lines import STDIN, or_stdin
from sumtk.documents.pairs import Input, InputOptions
from sumtk.documents.tables.formats import options_among
from sumtk.models.header import model_folder, read_model_header
from sumtk.text.pipeline import Pipeline, PipelineOptions, check_language

_TABLES = {"csv", "tsv", "jsonl", "json", "parquet", "lcsts", "story", "chunks"}
_FOR_PAIRS = (
    "source_suffix", "target_suffix", "target_field", "valid_target_field", "target_sentences", "tags",
    "min_source_len", "gigaword_filter", "keep_brackets", "test_size",
)  # fmt: skip


@dataclasses.dataclass(frozen=True)
class SplitFields:
    valid_source_field: str | None = option(None, "In place of --source-field, for --valid.")
    valid_target_field: tuple[str, ...] = option((), "In place of --target-field, for --valid.")
    test_source_field: str | None = option(None, "In place of --source-field, for --test.")
    test_target_field: tuple[str, ...] = option((), "In place of --target-field, for --test.")


_OPTIONS = [name for each in (InputOptions, SplitFields, PipelineOptions, PreprocessOptions) for name in fields(each)]


def preprocess(
    train: Data,
    valid: Data | None = None,
    test: Data | None = None,
    *,
    destdir: PathLike = "text",
    like: PathLike | None = None,
    **options: Any,
) -> Path:
    """Tokenize pairs into a text folder, and return the folder.

    Each split is a path, or a list of (text, summary). `options` are the flags of `sumtk preprocess`, as in
    `test_size=0.1` or `lowercase=False`.
    """
    destination = as_path(destdir, "destdir")
    with public_call():
        given = as_given("preprocess", options, _OPTIONS)
        vocabulary_hash = None
        if like is not None:
            model = as_path(like, "like")
            _refuse(given, [*fields(PipelineOptions), "min_count", "bpe_merges"], "with --like: the model decides it")
            vocabulary_hash = read_model_header(model)["vocabulary_hash"]
            pipeline = Pipeline.load(model_folder(model))
        else:
            if given.get("tokenizer") == "verbatim":
                given = _verbatim(given)
            pipeline = Pipeline(**dataclasses.asdict(build(PipelineOptions, given, given)))
            check_language(pipeline.language)
        chosen = build(PreprocessOptions, given, given)
        if chosen.only_source:
            _refuse(given | ({} if test is None else {"test": test}), [*_FOR_PAIRS, "test"], "with --only-source")
        held_out = {split: data for split, data in (("valid", valid), ("test", test)) if data is not None}
        inputs = _find_inputs({"train": train, **held_out}, given, chosen.only_source)
        _refuse_idle_reading_flags(inputs, given)
        if pipeline.tokenizer == "char":
            _refuse(given, ["bpe_merges"], "with --tokenizer char, which leaves nothing to merge")
        if "test" in inputs:
            _refuse(given, ["test_size"], "with --test")
        if "valid" in inputs and not (chosen.valid_size or chosen.test_size):
            _refuse(given, ["seed"], "with --valid, unless --valid-size or --test-size draws pairs from it")
        may_choose_tokenizer = like is None and "tokenizer" not in given
        write_text_folder(inputs, destination, pipeline, chosen, vocabulary_hash, may_choose_tokenizer)
    return destination


def _find_inputs(splits: Mapping[str, Any], given: Mapping[str, Any], only_source: bool) -> dict[str, Origin]:
    paths = {split: Path(data) for split, data in splits.items() if isinstance(data, str | os.PathLike)}
    if list(paths.values()).count(STDIN) > 1:
        raise SumtkError("Only one input can come from stdin. Name a file for the others.")
    reading = build(InputOptions, given, given)
    split_fields = dataclasses.asdict(build(SplitFields, given))
    inputs: dict[str, Origin] = {}
    for split, data in splits.items():
        if split not in paths:
            inputs[split] = _listed(split, data, reading, only_source)
            continue
        path = paths[split]
        options = options_among(or_stdin(path), [or_stdin(each) for each in paths.values()], reading)
        own = {name: split_fields.get(f"{split}_{name}") for name in ("source_field", "target_field")}
        changes: dict[str, Any] = {name: value for name, value in own.items() if value}
        options = dataclasses.replace(options, **changes)
        shares_fields = len(set(paths.values())) > 1 and "target_field" not in changes
        inputs[split] = Unpaired(path, options) if only_source else Input.find(path, options, shares_fields)
    return inputs


def _listed(split: str, data: Any, reading: InputOptions, only_source: bool) -> Listed:
    if isinstance(data, bytes | Mapping | set | frozenset) or not isinstance(data, Iterable):
        raise SumtkError(f"{split} must be a path or a list of (text, summary) pairs, not {reprlib.repr(data)}.")
    name = f"the {split} list"
    return Listed.of_texts(name, data) if only_source else Listed.of_pairs(name, data, reading.target_sentences)


def _refuse_idle_reading_flags(inputs: Mapping[str, Origin], given: Mapping[str, Any]) -> None:
    formats = {each.format for each in inputs.values()}
    for names, wanted, what in (
        (["source_suffix", "target_suffix"], {"lines"}, "line-aligned files"),
        (["source_field", "target_field"], _TABLES, "a table"),
        (["header", "delimiter", "quoting"], {"csv", "tsv"}, "a CSV or TSV file"),
        (
            ["target_sentences"],
            {"jsonl", "json", "parquet", "list"},
            "a JSON or Parquet file, whose fields can be lists",
        ),
        (["min_rating"], {"lcsts"}, "an LCSTS file"),
        (["encoding"], formats - {"parquet", "list"}, "a text file"),
    ):
        if not formats & wanted:
            _refuse(given, names, f"without {what}")
    if given.get("input_format") not in formats:
        _refuse(given, ["input_format"], "on a list" if formats == {"list"} else "on a prefix or a folder")
    for split in ("valid", "test"):
        if split not in inputs or inputs[split].format not in _TABLES:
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
