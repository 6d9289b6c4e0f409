from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import tiny_model

from sumtk import SumtkError
from sumtk.data.arrays import ArrayBatcher
from sumtk.data.vocabulary import Vocabulary
from sumtk.engines.pytorch.engine import TorchEngine
from sumtk.summarizing import Summarizer
from sumtk.summarizing.neural.backend import NeuralBackend
from sumtk.summarizing.neural.splitting import split
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summary
from sumtk.text.pipeline import Pipeline

VERBATIM = Pipeline(tokenizer="verbatim", lowercase=False, mask_digits=False)


def pieces_of(text, window, pipeline=VERBATIM):
    return split(pipeline.encode(text), pipeline, window, lambda source: min(window, len(source.tokens)))


def report(sentences):
    return " ".join(f"Point {number} is about item {number}." for number in range(sentences))


@pytest.mark.parametrize("pipeline", [VERBATIM, Pipeline(), Pipeline(split_sentences=True)])
@given(lengths=st.lists(st.integers(1, 12), min_size=1, max_size=12), window=st.integers(1, 40))
def test_pieces_hold_every_token_once_and_end_with_sentences_that_fit(pipeline, lengths, window):
    text = " ".join("Some" + " words" * length + "." for length in lengths)
    pieces = pieces_of(text, window, pipeline)
    assert [token for piece in pieces for token in piece.tokens] == pipeline.encode(text).tokens
    assert all(0 < len(piece.tokens) <= window for piece in pieces)
    if window >= max(lengths) + 2:
        assert pieces == [pipeline.encode(piece.text) for piece in pieces]
        assert all(piece.text.endswith(".") for piece in pieces)


def test_pieces_are_even_and_an_abbreviation_ends_none():
    assert [len(piece.tokens) for piece in pieces_of(report(11), 60)] == [30, 36]
    text = "We all met with Dr. Smith today. Then he left."
    assert [piece.text for piece in pieces_of(text, 8)] == ["We all met with Dr. Smith today.", "Then he left."]
    chinese = pieces_of("今天下雨。明天晴天。", 7, Pipeline(tokenizer="char", language="zh"))
    assert [piece.text for piece in chinese] == ["今天下雨。", "明天晴天。"]


@pytest.mark.parametrize("marks", ["()", "[]", '""', "‘’", "''", "``"])
def test_stray_marks_that_are_far_apart_hide_no_sentence_ends(marks):
    pieces = pieces_of(f"It starts {marks[0]}here. {report(60)} It ends{marks[1]} here.", 40)
    assert all(piece.text.endswith(".") for piece in pieces)


def chunked(text, write, cut=False, **options):
    """With a model that is the function `write`. Also gives the number of words that it read."""
    read = []
    done = []

    class Scripted(NeuralBackend):
        def write(self, passages, options, traces):
            read.extend(each.length for each in passages)
            return [[Summary(write(each.source, options), -1.0, -2.0, cut)] for each in passages]

    engine = SimpleNamespace(batcher=ArrayBatcher(Vocabulary([]), copies=True), reads_tags=False, numbers_per_token=1)
    options = GenerateOptions(long="chunks", max_source_len=24, **options)
    (result,) = Summarizer(Scripted(engine, VERBATIM, {})).results([text], options, advance=done.append)
    assert sum(done) == 1
    return result, sum(read)


def headline(source, options):
    return " ".join(source.tokens[: min(2, options.max_words or 2)])


def test_the_summaries_are_joined_and_summarized_again_only_if_too_long():
    for limit in (None, 6):
        result, _ = chunked(report(9), headline, max_words=limit)
        assert result.summaries[0].text == "Point 0. Point 3. Point 6."
        assert len(result.pieces) == 3 and not result.truncated
    assert chunked(report(9), headline, max_words=5)[0].summaries[0].text == "Point 0."
    assert not chunked(report(4), headline)[0].pieces


def test_the_work_is_in_line_with_the_length():
    for sentences in (100, 1000):
        result, read = chunked(report(sentences), headline, max_words=1)
        assert result.summaries[0].text == "Point"
        assert 6 * sentences < read < 7 * sentences


def test_a_model_that_shortens_nothing_still_comes_to_an_end():
    result, _ = chunked(report(50), lambda source, options: " ".join(source.tokens[: options.max_words]), max_words=3)
    assert result.truncated and result.summaries[0].text == "Point 0 is"


@pytest.mark.parametrize("arch", ["cross_s2s", "feats2s", "bert_abs", "t5", "bart"])
def test_a_real_model_reads_all_of_a_long_text(arch):
    model = tiny_model(arch).float()
    pipeline = model.text.pipeline if arch in ("t5", "bart") else Pipeline()
    window = 60 if arch in ("t5", "bart") else 20
    defaults = {"max_source_len": window, "max_len": 6, "min_len": 3}
    summarizer = Summarizer(NeuralBackend(TorchEngine([model], torch.device("cpu")), pipeline, defaults))
    texts = ["Short one.", "", report(8)]
    options = summarizer.options({"long": "chunks", "max_chars": 15, "sampling": True})
    short, blank, long = summarizer.results(texts, options)
    assert [token for piece in long.pieces for token in piece.source.tokens] == pipeline.encode(texts[2]).tokens
    assert len(long.pieces) > 1 and not any(piece.truncated for piece in long.pieces)
    assert len(long.summaries[0].text) <= 15 and blank.summaries[0].text == ""
    assert short.summaries[0].text == summarizer.summarize(texts[0], max_chars=15, sampling=True)
    (alone,) = summarizer.results([texts[2]], options, numbers=[2])
    assert alone.summaries[0].text == long.summaries[0].text
    with pytest.raises(SumtkError, match="--nbest"):
        summarizer.options({"long": "chunks", "nbest": 2})


@pytest.mark.parametrize(
    ("written", "cut", "joined"),
    [
        ("Dig the bed. Sow the", False, "Dig the bed. Dig the bed."),
        ("Sow the. Dig the bed.", False, "Dig the bed. Dig the bed."),
        ("Dig the bed. Sow early", True, "Dig the bed. Dig the bed."),
        ("Sow the", False, "Sow the… Sow the…"),
        ("Sow early", True, "Sow early… Sow early…"),
        ("Sow early", False, "Sow early. Sow early."),
    ],
)
def test_an_unfinished_sentence_of_a_piece_is_dropped_or_marked(written, cut, joined):
    (summary,) = chunked(report(6), lambda source, options: written, cut=cut)[0].summaries
    assert (summary.text, summary.cut) == (joined, "…" in joined)
