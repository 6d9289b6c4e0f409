"""T5 and BART write only the amounts of their source, each one whole."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from published import loaded, pair, spelt, tiny_published

from sumtk import Summarizer
from sumtk.data.automaton import BARRED
from sumtk.text.amounts import Amount, amounts, forms
from sumtk.text.cleaning import clean
from sumtk.text.numerals import NUMERAL

both = pytest.mark.parametrize("family", ["t5", "bart"])


def may_write(family, source, summary):
    backend, example = loaded(family).backend, pair(family, source, summary)
    automaton = backend.vocabulary.segmenter.number_automaton([pair(family, "7 and £8bn"), example])
    state = automaton.starts[1]
    for token in backend.engine.batcher([example]).targets[0]:
        state = automaton.transitions[state, automaton.classes[token]]
    return state != BARRED


def allowed_in(source):
    return {form for amount in amounts(clean(source).lower()) for form in forms(amount)}


def test_an_amount_has_its_sign_currency_and_scale():
    assert list(amounts("b-52s lost -$2.5m, 6m of 10⁹, 5 pct and a million dlrs in 2019 $7")) == [
        Amount("", "", "52", ()),
        Amount("-", "$", "2.5", ("million",)),
        Amount("", "", "6", ("m",)),
        Amount("", "", "10⁹", ()),
        Amount("", "", "5", ("%",)),
        Amount("", "", "", ("million", "$")),
        Amount("", "", "2019", ()),
        Amount("", "$", "7", ()),
    ]


@both
@pytest.mark.parametrize(
    ("source", "allowed", "barred"),
    [
        (
            "It laid off 1,350 on 26/11/2029 at 18:34, a 12-year low, by .5 to 8 1/2.",
            "Lays off 1,350|1,350, at 18:34.|12-year low on 26/11/2029|B12|No numbers, at all.|Up .5 and 8 1/2",
            "Lays off 350|Lays off 1,35 now|Lays off 1|Lays off 1,3500|On 11/26/2029|In 2029|12.12|12-1,350|7|Up .12"
            "|Up 5|Up 8 now",
        ),
        (
            "She stole for 6 years.",
            "For 6 years|6 more|A 6-year theft|The pound and the dollar",
            "Stole £6m|£6|6m|6 million|6-million|6 bn|6k|6%|6 per cent|6 pounds|At -6|At +6"
            "|£million|£|a million|millions|%",
        ),
        (
            "Sales of 1,350 million",
            "1,350 million|1,350m.|1,350 MLN|1,350-million deal",
            "1,350 billion|1,350|1,350 jobs|1,350 mill|$1,350 million|1,350 million euros|A million",
        ),
        ("It cost $2.5m", "$2.5 million|$2.5m|2.5 million dollars", "$2.5|2.5m|£2.5m|$2.5bn|2.5 million pounds|$ m"),
        ("A 128 mln dlr loan", "$128 million|128 mln dlrs|128 million-dollar loan", "128 million|$128|128 mln stg"),
        ("A wall 6m high weighs 9 pounds", "6m|9 pounds", "6 million|£9|9"),
        ("Down to -7, then +3", "At -7|(-7)|Up 3|Up +3", "At 7|At -3|At +7"),
        ("Up 5 pct", "5%|5 percent|5 per cent.", "5|5 points|5 per day|5 cents"),
        ("One mln dlrs, or 4 €", "One million dollars|€4|4 €|4 euros", "A billion|One million|4|4 million"),
        ("In 1987 dollar sales fell", "In 1987 sales fell", "1987 million"),
        ("Millionaires ran 5km", "A millionaire ran 5km", "A million|5k"),
        ("Rates of 5¼ and 10⁹ for 4 days", "5¼|10⁹|4", "5|10|4¼|4⁹|10⁸"),
    ],
)
def test_an_amount_comes_whole_from_the_source(family, source, allowed, barred):
    assert [each for each in allowed.split("|") if not may_write(family, source, each)] == []
    assert [each for each in barred.split("|") if may_write(family, source, each)] == []


def test_characters_that_bart_spells_in_bytes_are_checked():
    source = "It paid ₹20 for 5 or 7, “3 more”"
    assert may_write("bart", source, "₹20 — “5” … Привет")
    assert not any(may_write("bart", source, each) for each in ["20", "₩20", "₹5", "5–7", "at −5", "5⅓", "½"])


def test_a_currency_sign_that_t5_cannot_spell_stays_with_its_number():
    source = "It paid ₹20 and 30 ₽ over 6 years"
    assert may_write("t5", source, "30 ₽, ₹20 in 6 years")
    assert not any(may_write("t5", source, each) for each in ["20", "₹6", "30"])


@both
def test_a_number_in_words_needs_its_like_in_the_source(family):
    assert may_write(family, "For 2 years", "For two years") and may_write(family, "Two years", "For two years")
    assert not may_write(family, "For 6 years", "For two years")
    assert not may_write(family, "For $2", "For two years")


_texts = st.lists(
    st.sampled_from([*"15,./-  $£%m", "15", " million", " bn", " pct", " dollars", " ago", "a"]), max_size=7
).map("".join)


@both
@settings(max_examples=150)
@given(_texts, _texts, st.integers(0, 12))
def test_no_other_amount_gets_through(family, source, other, cut):
    summary = source[cut // 4 : cut] + other[: cut % 5]
    has_a_lone_sign = any(not each.number and each.tail[0] in "$£%" for each in amounts(source))  # it may go anywhere
    if not has_a_lone_sign and may_write(family, f"a {source}", summary):
        assert set(amounts(clean(summary))) <= allowed_in(f"a {source}")


@both
@given(st.text("15,./ ae", min_size=1, max_size=14), st.text("15,./ ae", max_size=6))
def test_plain_numbers_are_allowed_exactly_if_they_are_the_sources(family, source, summary):
    source = f"a {source}"
    expected = set(NUMERAL.findall(clean(summary))) <= set(NUMERAL.findall(clean(source)))
    assert may_write(family, source, summary) == expected


@both
@pytest.mark.parametrize("options", [{"beam": 3}, {"sampling": True}, {"beam": 2, "shortlist": 70}])
def test_a_model_that_loves_amounts_invents_none(family, options):
    summarizer = Summarizer.from_pretrained(tiny_published(f"rich_{family}"), precision="float32")
    pieces = summarizer.backend.vocabulary.segmenter.pieces.texts
    loved = [id for id, text in enumerate(pieces) if text.strip().isdigit() or text in ("$", "%")]
    summarizer.backend.engine.models[0].head.bias[loved] += 20
    texts = ["It cut 1,350 jobs.", "No figure here.", "Up 20.5 pct to $12m in 2029."]
    options = options | {"shorten": False}
    for length in range(1, 9):  # so that the limit falls inside an amount
        for text, summary in zip(texts, summarizer.summarize(texts, max_len=length, **options), strict=True):
            assert set(amounts(summary.lower())) <= allowed_in(text)
    assert "1,350" in summarizer.summarize(texts[0], max_len=9, **options)
    assert list(amounts(summarizer.summarize(texts[1], max_len=9, allow_new_numbers=True, **options)))


@pytest.mark.parametrize(
    "text", ["One in 10⁹ of 109 chips", "Rates of 5¼ or 6½ and ¾", "40 m² of H₂O at 10⁻³", "１２ men"]
)
def test_figures_that_t5_reads_as_plain_digits_come_back(text):
    arrays = loaded("t5").backend.engine.batcher([pair("t5", text, text)])
    assert spelt("t5", arrays, arrays.targets[0]) == text
    assert may_write("t5", text, text)
