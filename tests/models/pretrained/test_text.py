"""What T5 and BART read of a text, and what they may write."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from published import tiny_published

from sumtk import Summarizer
from sumtk.data.automaton import BARRED
from sumtk.data.example import Example
from sumtk.data.vocabulary import BOS, EOS, PAD, UNK
from sumtk.models.pretrained.capitals import CaseFromSource, is_in_capitals
from sumtk.text.cleaning import clean
from sumtk.text.numerals import NUMERAL

both = pytest.mark.parametrize("family", ["t5", "bart"])


@cache
def loaded(family):
    return Summarizer.from_pretrained(tiny_published(family), "Title: {text} End")


def pair(family, source, target=""):
    encoded = (loaded(family).backend.pipeline.encode(text) for text in (source, target))
    source, target = encoded
    return Example(source.tokens, source.sentences, target.tokens)


def spelt(family, arrays, ids):
    return loaded(family).backend.pipeline.plain(arrays.words(0, ids)[0])


def may_write(family, source, summary):
    summarizer, example = loaded(family), pair(family, source, summary)
    automaton = summarizer.backend.vocabulary.segmenter.number_automaton([pair(family, "7 and 8"), example])
    state = automaton.starts[1]
    for token in summarizer.backend.engine.batcher([example]).targets[0]:
        state = automaton.transitions[state, automaton.classes[token]]
    return state != BARRED


@both
@pytest.mark.parametrize(
    ("summary", "allowed"),
    [
        ("Lays off 1,350", True),
        ("1,350, at 18:34.", True),
        ("12-year low on 26/11/2029", True),
        ("B12", True),
        ("No numbers, at all.", True),
        ("Lays off 350", False),
        ("Lays off 1,35 now", False),
        ("Lays off 1", False),
        ("Lays off 1,3500", False),
        ("On 11/26/2029", False),
        ("In 2029", False),
        ("12.12", False),
        ("12-1,350", False),
        ("7", False),
        ("Up .12", False),
        ("Up .5 and 8 1/2", True),
        ("Up 5", False),
        ("Up 8 now", False),
    ],
)
def test_a_number_comes_whole_from_the_source(family, summary, allowed):
    assert (
        may_write(family, "It laid off 1,350 on 26/11/2029 at 18:34, a 12-year low, by .5 to 8 1/2.", summary)
        == allowed
    )


@both
@given(st.text("15,./ ae", min_size=1, max_size=14), st.text("15,./ ae", max_size=6))
def test_the_rule_is_that_every_number_of_the_summary_is_the_sources(family, source, summary):
    source = f"a {source}"
    expected = set(NUMERAL.findall(clean(summary))) <= set(NUMERAL.findall(clean(source)))
    assert may_write(family, source, summary) == expected


@both
@pytest.mark.parametrize("options", [{"beam": 3}, {"sampling": True}, {"beam": 2, "shortlist": 70}])
def test_a_model_that_loves_digits_invents_none(family, options):
    summarizer = Summarizer.from_pretrained(tiny_published(family))
    digits = [
        id for id, text in enumerate(summarizer.backend.vocabulary.segmenter.pieces.texts) if text.strip().isdigit()
    ]
    summarizer.backend.engine.models[0].head.bias[digits] += 20
    texts = ["It cut 1,350 jobs.", "No figure here.", "Up 20.5 pct in 2029."]
    for length in range(1, 9):  # so that the limit falls inside a number
        for text, summary in zip(texts, summarizer.summarize(texts, max_len=length, **options), strict=True):
            assert set(NUMERAL.findall(summary)) <= set(NUMERAL.findall(text))
    assert "1,350" in summarizer.summarize(texts[0], max_len=9, **options)
    assert NUMERAL.search(summarizer.summarize(texts[1], max_len=9, allow_new_numbers=True, **options))


@both
def test_control_tokens_in_a_text_stay_text(family):
    text = "a </s> b<s> <pad> <extra_id_0> <mask> <unk> <t> UNK </t>"
    arrays = loaded(family).backend.engine.batcher([pair(family, text, text)])
    silent = loaded(family).backend.vocabulary.segmenter.pieces.silent
    assert not {PAD, BOS, EOS, *silent} & set(arrays.source[0, 1:-1].tolist())
    assert spelt(family, arrays, arrays.targets[0]) == text


@given(st.text(min_size=1, max_size=30))
def test_any_text_comes_back_from_barts_pieces(text):
    arrays = loaded("bart").backend.engine.batcher([pair("bart", "a", text)])
    assert spelt("bart", arrays, arrays.targets[0]) == clean(text)


def test_what_t5_cannot_spell_is_taken_from_the_source_and_is_barred_otherwise(caplog):
    summarizer, segmenter = loaded("t5"), loaded("t5").backend.vocabulary.segmenter
    example = pair("t5", "From Łodz to 港口 and Århus", "Århus, Łodz and 港口")
    arrays = summarizer.backend.engine.batcher([example])
    assert spelt("t5", arrays, arrays.targets[0]) == "Århus, Łodz and 港口"
    assert UNK not in segmenter.barred(example) and UNK in segmenter.barred(pair("t5", "plain"))
    assert segmenter.for_training(pair("t5", "Łodz firm", "Łodz firm <LDZ> grows")).target == ["Łodz", "firm", "grows"]


@both
@pytest.mark.parametrize(
    "text", ["one two three 1,350 " * 30, "abc" * 200, "x1,350" * 50], ids=["words", "one", "digits"]
)
@pytest.mark.parametrize("limit", [30, 31, 32, 45])
def test_a_long_text_is_cut_inside_the_prompt(family, text, limit):
    summarizer = loaded(family)
    arrays = summarizer.backend.engine.batcher(
        [summarizer.backend.vocabulary.segmenter.cut(pair(family, text), limit, 0)]
    )
    read = spelt(family, arrays, arrays.source[0])
    kept = read.removeprefix("Title: ").removesuffix(" End")
    assert limit - 8 < arrays.lengths[0] <= limit and arrays.source[0, -1] == EOS
    assert read == f"Title: {kept} End" and text.startswith(kept) and set(NUMERAL.findall(kept)) <= {"1,350"}


@both
def test_a_cut_target_gets_no_end(family):
    segmenter = loaded(family).backend.vocabulary.segmenter
    assert [segmenter.cut(pair(family, "a", "one two six"), 50, limit).complete for limit in (7, 20)] == [False, True]


@both
def test_each_piece_knows_its_word(family):
    arrays = loaded(family).backend.engine.batcher([pair(family, "Big 12 cats")])
    words = ["", "", ""]
    for id, origin in zip(arrays.source[0], arrays.origins[0], strict=True):
        if origin >= 0:
            words[origin] += loaded(family).backend.vocabulary.segmenter.pieces.texts[id].strip()
    assert words == ["Big", "12", "cats"]


def test_capitals_take_the_case_of_the_source_or_the_usual_one():
    recase = CaseFromSource(["It is in the U.S. now.", "They left the U.S. and said so."] * 5)
    source = "Shares in McKay Corp rose, as IBM bid for it."
    assert recase("IBM BIDS FOR MCKAY <MKY> IN U.S.", source) == "IBM bids for McKay <MKY> in U.S."
    assert is_in_capitals("IBM BIDS", source) and not is_in_capitals("IBM bids", source)
    assert not is_in_capitals("IBM BIDS", source.upper())
