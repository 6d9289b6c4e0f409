import random
import tracemalloc
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumtk import SumtkError, score
from sumtk.scoring import PROTOCOLS, Score, Scorer

FIRST, SECOND = "the harbour closed on monday .", "ferries stayed in port all week ."


def signature(*texts, **settings):
    return dict(part.split(":") for part in score(*texts, resamples=0, **settings).signature.split("|"))


def test_several_references_are_pooled_averaged_or_chosen():
    def rouge1(mode):
        return score(["a b"], [["a b c d", "a x", "y"]], multi_ref=mode).examples("rouge1")[0]

    assert rouge1("pooled") == Score(50, 42.857, 46.154)
    assert rouge1("best") == Score(100, 50, 66.667)
    assert vars(rouge1("mean")) == pytest.approx({"precision": 50, "recall": 100 / 3, "f1": (66.667 + 50) / 3})


def test_the_headline_is_the_protocols_figure():
    assert score(["a"], ["a b c d"]).headline("rouge1") == pytest.approx(40)
    assert score(["a"], ["a b c d"], "duc2004").headline("rouge1") == 25


@pytest.mark.parametrize(
    ("protocol", "form"),
    [
        ("gigaword", "<t> {} </t> <t> {} </t>"),
        ("gigaword", "{}\n{}"),
        ("gigaword", "<t> {} </t> <t> {}"),
        ("cnndm", "{} {}"),
        ("unicode", "{} {}"),
    ],
)
def test_rouge_l_is_summary_level(protocol, form):
    assert score([form.format(FIRST, SECOND)], [form.format(SECOND, FIRST)], protocol)["rougeL"].f1 == 100


def test_marked_text_is_not_split_further():
    assert score([f"<t> {FIRST} {SECOND} </t>"], [f"<t> {SECOND} {FIRST} </t>"], "cnndm")["rougeL"].f1 < 60


def test_missing_sentence_ends_are_warned_of(warned):
    score([f"{FIRST}\n{SECOND}"], [FIRST])
    score([f"{FIRST} {SECOND}"], [FIRST], "cnndm")
    assert not warned()
    assert score([f"{FIRST} {SECOND}"], [f"{SECOND} {FIRST}"])["rougeL"].f1 < 60
    assert "--split-sentences" in warned()


def test_long_summaries_without_punctuation_are_warned_of(warned):
    score(["word " * 60], [f"{FIRST}\n{SECOND}"], "cnndm")
    assert "several sentences" in warned()


@pytest.mark.parametrize("text", ["港口今天关闭", "Порт закрыт сегодня", "ท่าเรือปิดวันนี้", "बंदरगाह आज बंद है", "港は閉鎖"])
def test_other_scripts_are_read_unless_a_protocol_of_the_script_is_named(text, warned):
    for protocol in (None, "unicode", "lcsts"):
        assert [each.f1 for each in score([text], [text], protocol).values()] == [100, 100, 100]
    assert not warned()
    assert score([text], [text], "gigaword")["rouge1"].f1 == 0
    assert "--protocol unicode" in warned()


@pytest.mark.parametrize(
    ("hypothesis", "reference", "f1"),
    [
        ("порт закрыт надолго", "Порт закрыт сегодня", 66.667),
        ("الميناء مغلق", "الميناء مفتوح", 50),
        ("el año pasado", "el niño pasado", 66.667),  # a-z would find the `o` of both
        ("cầu đóng cửa", "cầu mở cửa", 66.667),
    ],
)
def test_with_no_protocol_the_tokens_suit_the_references(hypothesis, reference, f1):
    result = score([hypothesis], [reference])
    assert result["rouge1"].f1 == pytest.approx(f1)
    assert "protocol:unicode|report:f1|tokens:unicode|stem:no" in result.signature
    assert score(["nothing"], [reference]).signature == result.signature


@pytest.mark.parametrize(
    "references",
    [
        ["Beyoncé sings in São Paulo for the first time"],
        ["Zoë's café on the Champs-Élysées is shut", "The mayor spoke"],
        ["“Prices rose” — £5, then €7"],
        ["Café closes"],
        ["Zoë’s café shuts after 12 years"],
        ["Порт закрыт", *["the port stays closed"] * 200],
    ],
)
def test_english_keeps_the_scripts_figures(references):
    hypotheses = [text.replace("e ", " ") for text in references]
    assert score(hypotheses, references, warn=False).to_dict() == score(hypotheses, references, "gigaword").to_dict()


def test_a_few_references_in_another_script_are_read_and_a_stray_one_is_counted(warned):
    texts = ["港口今天关闭"] + ["the port of Dover stays closed for the week"] * 200
    assert score(texts[:20], texts[:20])["rouge1"].f1 == 100
    assert not warned()
    score(texts, texts)
    assert "discards most of 1 of the 201" in warned()


def test_settings_have_a_say_where_no_protocol_is_named():
    assert signature(["a"], ["harga naik"], language="id")["stem"] == "no"
    assert signature(["a"], ["порт"], tokens="ascii")["protocol"] == "gigaword"
    with pytest.raises(SumtkError, match="name the --protocol"):
        score(["порт"], ["порт"], engine="pyrouge")


def test_with_no_protocol_a_terminals_colours_are_no_words():
    assert score([f"\x1b[1;32m{FIRST}\x1b[0m"], [FIRST])["rouge1"].f1 == 100


def test_with_no_protocol_accents_match_however_they_were_saved(warned):
    text = "The café of Beyoncé is shut for the week"
    apart = unicodedata.normalize("NFD", text)
    assert score([apart], [text]).to_dict() == score([text], [apart]).to_dict() == score([text], [text]).to_dict()
    assert not warned()
    assert score([apart], [text], "gigaword")["rouge1"].f1 < 100
    assert "hypotheses are not all in Unicode's composed form" in warned()


@pytest.mark.parametrize(
    ("hypothesis", "reference", "recall"),
    [
        ("STRASSE café", unicodedata.normalize("NFD", "Straße, Café!"), 1),
        ("港口", "港口。关闭", 0.5),
        ("GDP", "ＧＤＰ增长了", 0.25),
        ("बंद", "बंद बंदरगाह", 0.5),
        ("ปิด", "ปิดวัน", 0.5),
        ("порт", "порты", 0),
    ],
)
def test_unicode_words(hypothesis, reference, recall):
    assert Scorer("unicode", report="recall").pair(hypothesis, [reference], "rouge1") == recall


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_words_after_a_bracket_count(protocol):
    assert Scorer(protocol).pair("a <unk> b", ["a UNK b"], "rouge2") == 1


def test_an_empty_hypothesis_stays_in_the_mean(warned):
    assert score(["a b", ""], ["a b", "c"])["rouge1"].f1 == 50
    assert "1 of the 2 hypotheses are empty (the first is number 2)" in warned()


def test_a_character_across_the_byte_limit_is_dropped():
    start = "x" * 72 + " a"
    references = [start + "éb c", start + " b", "a", "z"]
    assert score([start + "港 c"], [references], "duc2004").examples("rouge1") == [Score(62.5, 83.333, 71.428)]


@pytest.mark.parametrize(
    ("hypothesis", "reference", "message"),
    [
        ("prices up #.# percent", "prices up 2.5 percent", "hypotheses write digits as #"),
        ("prices up 2.5 percent", "prices up #.# percent", "references write digits as #"),
        ("<s> prices up </s>", "prices up", "hypotheses hold <s>"),
        ("pri@@ ces up", "prices up", "hypotheses hold @@"),
    ],
)
def test_texts_in_unlike_forms_are_warned_of(hypothesis, reference, message, warned):
    score([hypothesis], [reference], warn=False)
    score(["C# 5 at the café , up #.#"], ["C# 5 at the café , up #.#"])
    assert not warned()
    score([hypothesis], [reference])
    assert message in warned()


def test_the_signature_tells_test_sets_and_settings_apart():
    base = signature(["a", "b"], ["a\nb", "c"])
    assert base["count"] == "2"
    assert signature(["x", "y"], ["<t> a </t> <t> b </t>", ["c"]]) == base
    assert signature(["a", "b"], ["a", "b\nc"])["hash"] != base["hash"]
    assert signature(["a", "b"], [["a", "b"], "c"])["refs"] == "1-2"
    changes = [{"stem": False}, {"wordnet": True}, {"byte_limit": 5}, {"word_limit": 5}, {"multi_ref": "best"}]
    changes += [{"alpha": 0.2}, {"report": "recall"}, {"tokens": "unicode"}, {"split_sentences": True}, {}]
    assert len({score(["a"], ["a"], resamples=0, **change).signature for change in changes}) == len(changes)


def test_paired_bootstrap_sees_a_small_steady_gain_and_not_noise():
    rng = random.Random(0)
    words = [f"w{number}" for number in range(20)]
    lengths = [rng.randint(1, 18) for _ in range(100)]

    def system(lengths):
        return score([" ".join(words[:length]) for length in lengths], [" ".join(words)] * 100)

    base, better = system(lengths), system([length + (index % 4 == 0) for index, length in enumerate(lengths)])
    low, high = base.interval("rouge1")
    assert low < better.headline("rouge1") < high
    assert better.p_value(base, "rouge1") == base.p_value(better, "rouge1") < 0.01
    assert system(lengths[::-1]).p_value(base, "rouge1") > 0.9
    assert system(lengths).p_value(base, "rouge1") == 1
    with pytest.raises(SumtkError, match="same references"):
        base.p_value(score(["a"] * 100, ["a"] * 100), "rouge1")


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        ((["a", "b"], ["a"]), {}, "2 hypotheses but references for 1"),
        (("ab", "ab"), {}, "Give lists"),
        (([], []), {}, "nothing to score"),
        ((["a"], [[]]), {}, "Example 1 has no reference"),
        ((["a"], [float("nan")]), {}, "Example 1 holds a float"),
        ((["a"], ["a"]), {"protocol": "xsum"}, "Choose one of gigaword"),
        ((["a"], ["a"]), {"stemming": False}, "no scoring setting 'stemming'"),
        ((["a"], ["a"]), {"measures": ["rougeLsum"]}, "no measure"),
        ((["a"], ["a"]), {"resamples": -1}, "--resamples"),
        ((["a"], ["a"]), {"byte_limit": 5, "word_limit": 5}, "not both"),
        ((["a"], ["a"]), {"stem": False, "wordnet": True}, "no effect"),
        ((["a"], ["a"]), {"protocol": "lcsts", "stem": True}, "no effect"),
        ((["a"], ["a"]), {"rouge_home": "somewhere"}, "no effect"),
    ],
)
def test_mistakes_are_named(texts, settings, message):
    with pytest.raises(SumtkError, match=message):
        score(*texts, **settings)


@given(
    st.sampled_from(list(PROTOCOLS)),
    st.lists(
        st.text(st.characters(exclude_categories=()) | st.sampled_from("ab .\n"), max_size=40), min_size=2, max_size=4
    ),
)
def test_any_text_scores_the_same_alone_and_in_a_set(protocol, texts):
    result = score(texts[:1], [texts[1:]], protocol, resamples=0, warn=False)
    for measure in result:
        figure = Scorer(protocol).pair(texts[0], texts[1:], measure)
        assert 0 <= figure <= 1
        assert 100 * figure == pytest.approx(result.headline(measure))


@pytest.mark.parametrize(
    "text",
    [
        "El niño ganó el premio del año pasado en la ciudad de Madrid",
        "Die Brücke über den Fluss bleibt bis zum Ende des Jahres gesperrt",
        "La città ha deciso che non pagherà il conto della festa di ieri",
        unicodedata.normalize("NFD", "Le général quitte la ville ce matin"),
    ],
)
def test_words_are_broken_at_accents_only_by_a_named_protocol(text, warned):
    assert signature([text], [text])["tokens"] == "unicode"
    score(["Pelé visits Bogotá", *["the port stays closed this week"] * 50], ["the port is closed"] * 51)
    assert not warned()
    score([text], [text], "gigaword")
    assert "--protocol unicode" in warned()


def test_unicode_tokens_fold_case_by_language():
    assert Scorer("unicode", language="tr").pair("IRMAK İZMİR", ["ırmak izmir"], "rouge1") == 1
    assert Scorer("unicode", language="tr").pair("ılık", ["ilik"], "rouge1") == 0
    assert Scorer("unicode").pair("IRMAK İZMİR", ["irmak izmir"], "rouge1") == 1
    unsplit = {"protocol": "unicode", "split_sentences": False}
    assert signature(["a"], ["a"], language="tr", **unsplit) != signature(["a"], ["a"], **unsplit)


@pytest.mark.parametrize(
    "form", ["<S> {} </S>", "<T> {} </T>", "<p>{}</p>", '<a href="x y">{}', "{}<br/>", "\x1b[1;32m{}\x1b[0m"]
)
def test_markup_in_even_one_text_is_warned_of(form, warned):
    score(["<t> a <unk> < b and c > d </t>", "x <y or z> w <IBM>"], [FIRST] * 2)
    assert not warned()
    score([form.format(FIRST), *[FIRST] * 99], [FIRST] * 100, "gigaword", resamples=0)
    assert "in 1 of 100 texts" in warned()
    assert "\x1b" not in warned()


@pytest.mark.parametrize(
    ("measure", "text"),
    [
        ("rougeL", "a " * 32_000),
        ("rougeL", "a\n" * 4500),
        ("rougeW", "a " * 3200),
        ("rougeSU*", "a " * 2001),
        ("rougeS99", "a " * 20_100),
    ],
    ids=["rougeL", "sentences", "rougeW", "rougeSU*", "rougeS99"],
)
def test_a_pair_over_a_measures_limit_is_refused_and_the_cure_works(measure, text):
    with pytest.raises(SumtkError, match=r"Example 2: .*over the limit.*--word-limit"):
        score(["a", text], ["a", text], measures=[measure], resamples=0, warn=False)
    assert score([text], [text], measures=[measure], resamples=0, warn=False, word_limit=50)[measure].precision > 0


def test_a_long_text_is_scored_against_a_short_one_in_little_memory():
    long = " ".join(map(str, range(30_000)))
    tracemalloc.start()
    try:
        precision = Scorer(stem=False, report="precision").pair("5 29999 7", [long], "rougeL")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert precision == 0.66667
    assert peak < 100 * len(long)


def test_the_perl_script_is_not_given_texts_that_it_cannot_hold():
    with pytest.raises(SumtkError, match="limit of 3,000 tokens"):
        score(["a " * 3001], ["a " * 3001], engine="pyrouge")
