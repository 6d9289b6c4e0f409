"""What T5 and BART read of a text, and what they may write."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from published import loaded, pair, spelt

from sumtk.data.vocabulary import BOS, EOS, PAD, UNK
from sumtk.models.pretrained.capitals import CaseFromSource, is_in_capitals
from sumtk.text.cleaning import clean
from sumtk.text.numerals import NUMERAL

both = pytest.mark.parametrize("family", ["t5", "bart"])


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
    assert [segmenter.cut(pair(family, "a", "one big six"), 50, limit).complete for limit in (7, 20)] == [False, True]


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


def test_refilled_characters_are_never_more_than_the_source():
    text = "In 東京都港区の市場 at Łodz"
    arrays = loaded("t5").backend.engine.batcher([pair("t5", text, "東京都港区の市場 at " * 50)])
    assert spelt("t5", arrays, arrays.targets[0]).count("東京都") == 1
    arrays = loaded("t5").backend.engine.batcher([pair("t5", text, "Łodz " * 50)])
    assert 2 <= spelt("t5", arrays, arrays.targets[0]).count("Ł") <= len(text)


@both
@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("東京の市場はきょう、iPhone のうりあげでにぎわった。", "Kana"),
        ("Центробанк повысил ставку, пишет Reuters.", "Cyrillic"),
        ("ارتفعت أسعار النفط اليوم", "Arabic"),
        ("Tokyo (東京都) opened its market.", None),
        ("Żółć, crème brûlée and Straße", None),
        ("12 + 30 = 42", None),
    ],
)
def test_a_script_that_the_model_cannot_read_is_refused(family, text, script):
    refusal = loaded(family).backend.vocabulary.segmenter.refusal(pair(family, text))
    assert (f"the {script} script" in refusal and "--baseline lexrank" in refusal) if script else refusal is None


def test_unk_is_written_only_if_the_source_has_it():
    backend = loaded("t5").backend
    for source, expected in (("Acme buys a TRUNK", "buys TRUNK"), ("UNK buys a TRUNK", "UNK buys TRUNK UNK's")):
        arrays = backend.engine.batcher([pair("t5", source, "UNK buys TRUNK UNK's")])
        assert spelt("t5", arrays, arrays.targets[0]) == expected
    start = backend.vocabulary.segmenter.pieces.texts.index(" UN")
    sources = ["Acme is under way", "The United Nations met", "The U.N. met", "UNK met"]
    assert [start in backend.vocabulary.segmenter.barred(pair("t5", each)) for each in sources] == [1, 0, 0, 0]
