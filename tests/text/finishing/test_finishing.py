import numpy as np
import pytest

from sumtk.text.bpe import learn_codes
from sumtk.text.finishing.writer import Writer
from sumtk.text.pipeline import Pipeline

CASING = "the of a in to shares general General Japan U.S"
RAW, TOKENIZED = Pipeline(casing=CASING), Pipeline(tokenizer="none", arrived_masked=True)


def finish(pipeline, text, output, looks=None, known=None, **options):
    """`looks` maps an output position to the source words that it attends to, most first."""
    source, tokens, attention = pipeline.encode(text), output.split(), None
    if looks is not None:
        attention = np.zeros((len(tokens), len(source.tokens)))
        for index, words in looks.items():
            for rank, word in enumerate(words.split(), 1):
                attention[index, source.surface.index(word)] = 1 / (rank + index / 10)
    return Writer(pipeline, known).line(tokens, source, attention, **options)


@pytest.mark.parametrize("tokenizer", ["moses", "ptb", "char"])
@pytest.mark.parametrize(
    "text",
    [
        "AT&T's chief said \"we can't\" at 10:30 (GMT). The U.S. left, and/or fell 3.5%.",
        "iPhone maker <Zorblax Inc> pays US$1,250.5 for C# tools, O'Brien says.",
        "A 25-year-old won 6-4 in İzmir.",
    ],
)
def test_a_copied_text_comes_back_as_it_was(tokenizer, text):
    for codes in ("", learn_codes({"the": 9, "said": 9, "tools": 9}, 9)):
        pipeline = Pipeline(tokenizer=tokenizer, casing=CASING, codes=codes)
        assert finish(pipeline, text, " ".join(pipeline.encode(text).tokens)) == text


@pytest.mark.parametrize(
    ("text", "output", "expected"),
    [
        ("Shares of eBay fell.", "ebay shares fall in japan", "eBay shares fall in Japan"),
        ("Zorblax fell.", "fall of zorblax", "Fall of Zorblax"),
        ("General Motors fell.", "fall of general motors", "Fall of General Motors"),
        ("In Japan it fell.", "fall in japan", "Fall in Japan"),
        ("It sold Class A stock.", "a sale of a stake in class a", "A sale of a stake in Class A"),
        ("Daiwa Bank is a bank.", "big bank buys daiwa bank", "Big bank buys Daiwa Bank"),
        ("It fell.", "<t> it fell </t> <t> the u.s. . </t> <t> </t>", "It fell. The U.S."),
        ("It has 3 cars.", "# cars , ## vans", "3 cars, vans"),
        ("A 25-year term.", "## years", "25 years"),
    ],
)
def test_finished_text(text, output, expected):
    assert finish(RAW, text, output) == expected


def test_chinese_has_no_spaces_and_keeps_names_and_numbers():
    pipeline = Pipeline(tokenizer="char")
    assert finish(pipeline, "新款iPhone售价51.45元，app免费", "a p p 和 i p h o n e 卖 ##.## <unk>", {12: "元"}) == (
        "app和iPhone卖51.45元"
    )


def test_numbers_follow_shape_and_attention_without_repeats():
    text = "In 1987 it rose 12 pct to 45 mln."
    assert finish(RAW, text, "## mln , ## pct", {0: "1987 45", 3: "12"}) == "45 mln, 12 pct"
    assert finish(RAW, text, "## and ##", {0: "45", 2: "45 12"}) == "45 and 12"
    assert finish(RAW, text, "#### and ####", {}) == "1987 and 1987"
    assert finish(RAW, text, "up ## mln") == "Up 45 mln"
    assert finish(RAW, "12 B-52 jets", "## and ##", {0: "12", 2: "12"}) == "12 and 12"


def test_only_the_sources_shapes_of_number_are_allowed():
    shapes = {"#", "##", "#.#", "##-day", "###"}

    def allowed(pipeline, source):
        source = pipeline.encode(source) if isinstance(source, str) else source
        return shapes - set(Writer(pipeline).barred_numbers(shapes, source))

    assert allowed(RAW, "C# rose 2.5 in a 10-day run") == {"#.#", "##-day", "##"}
    assert allowed(RAW, "No figures") == set()
    assert allowed(RAW, RAW.encode("from 1 to 22").cut(2)) == {"#"}
    assert allowed(TOKENIZED, "rose 2.5") == {"#.#"}
    assert allowed(Pipeline(tokenizer="none"), "rose") == set()
    assert allowed(TOKENIZED, "rose #.#") == allowed(TOKENIZED, "rose") == shapes
    assert allowed(Pipeline(mask_digits=False), "rose 2.5") == shapes
    assert [Writer(RAW).is_number(token) for token in RAW.encode("# 5th").tokens] == [False, True]


def test_unknown_words_are_filled_with_no_more_than_the_input():
    assert finish(RAW, "Zorblaxquux", "<unk> " * 50) == "Zorblaxquux"


def test_unknown_words_are_never_filled_with_punctuation_or_special_tokens():
    text = "UNK met Zorblax and Quux ."
    for looks in (". Zorblax", "UNK Zorblax"):
        assert finish(TOKENIZED, text, "<unk> met", {0: looks}, replace_unk=True) == "Zorblax met"
    assert finish(RAW, text, "<unk> and <unk>", {0: "Quux", 2: "Quux Zorblax"}) == "Quux and Zorblax"
    assert finish(RAW, text, "<unk> wins", {0: "met Quux"}, known={"met", "and"}) == "Quux wins"
    assert finish(RAW, "...", "<unk> wins") == "Wins"
    assert finish(TOKENIZED, "UNK", "<unk>", replace_unk=True) == "UNK"


def test_tokens_stay_tokens():
    assert finish(TOKENIZED, "up 2.5", "<t> <unk> up #.# , ## </t>") == "<t> UNK up 2.5 , ## </t>"
    assert finish(RAW, "Acme up 2.5", "<unk> c &num; up #.# .", bare=True) == "UNK c # up #.# ."
    assert finish(RAW, "Acme up 2.5", "<unk> up #.#", bare=True, replace_unk=True) == "Acme up #.#"


def test_attention_is_needed_only_where_there_is_a_choice():
    def needs(pipeline, text, output, replace_unk=False):
        return Writer(pipeline).needs_attention(output.split(), pipeline.encode(text), replace_unk=replace_unk)

    assert needs(RAW, "1 or 2", "#") and needs(RAW, "a", "<unk>") and needs(TOKENIZED, "a", "<unk>", True)
    assert not (needs(RAW, "1 or 22", "#") or needs(TOKENIZED, "# or #", "# <unk>"))
