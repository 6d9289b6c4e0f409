import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumtk import Summarizer, SumtkError
from sumtk.summarizing.backend import Request
from sumtk.summarizing.baselines import lexrank as module
from sumtk.summarizing.baselines.lexrank import lexrank, words_of

STORM = [
    "Good morning, everyone.",
    "The storm closed the harbour on Monday.",
    "Ferries were cancelled.",
    "The storm closed the harbour, and ferries were cancelled until repairs end.",
    "Repairs end in May.",
    "Our cat sleeps.",
]


def summary(text, baseline, sentences=None, **lengths):
    summarizer = Summarizer.baseline(baseline, sentences=sentences)
    (result,) = summarizer.results([Request(text)], summarizer.options(lengths))
    return result.summaries[0]


def test_python_gives_the_records_of_the_command(sumtk):
    texts = [" ".join(STORM), "", "One fell. Two rose."]
    Path("texts").write_text("\n".join(texts) + "\n")
    lines = sumtk("generate", "--baseline", "lexrank", "--sentences", 1, "--input", "texts", "--format", "jsonl").out
    lexrank = Summarizer.baseline("lexrank")
    assert lexrank.records(texts, sentences=1) == list(map(json.loads, lines.splitlines()))
    assert lexrank.records(texts[0], sentences=1)["summary"] == lexrank.summarize(texts[0], sentences=1) == STORM[3]


def test_what_a_baseline_lacks_is_refused_by_name():
    with pytest.raises(SumtkError, match="--beam has no effect with --baseline"):
        Summarizer.baseline("lead").summarize("A text.", beam=2)
    with pytest.raises(SumtkError, match="one of lead, lexrank"):
        Summarizer.baseline("first")


def test_lead_takes_whole_sentences_and_cuts_only_if_none_fits():
    text = " ".join(STORM)
    assert summary(text, "lead").text == " ".join(STORM[:3])
    assert summary(text, "lead", max_words=28).text == " ".join(STORM[:4])
    assert summary(text, "lead", 1, max_words=28).text == STORM[0]
    assert summary(text, "lead", max_chars=60).text == STORM[0]
    cut = summary(text, "lead", max_words=2)
    assert (cut.text, cut.cut) == ("Good morning,", True)
    assert summary("今天下雨。明天晴天。后天刮风。", "lead", 2).text == "今天下雨。明天晴天。"
    assert summary("\x1b[31mOne fell.\x1b[0m Two rose.", "lead", 1).text == "One fell."
    assert summary("<t> a b . </t> <t> c . </t>", "lead", 1).text == "a b ."


def test_a_quotation_that_is_never_closed_hides_no_sentences():
    text = "‘It was a bad day. " + "‘We had told them about the danger many times. " * 8 + "‘It is over.’ He left."
    assert summary(text, "lead", 2).text == "‘It was a bad day. ‘We had told them about the danger many times."


def test_lexrank_takes_the_central_sentences_in_the_order_of_the_text():
    assert summary(STORM, "lexrank", 1).text == STORM[3]
    assert summary(STORM, "lexrank", 2).text == f"{STORM[0]} {STORM[3]}"
    assert summary([*STORM, STORM[3]], "lexrank").text.count("until") == 1


def test_scores_solve_the_equation_of_the_paper():
    """A star: sentence 0 is linked to 1 and 2, and 3 to nothing. Each is also linked to itself."""
    walk = np.array([[1 / 3, 1 / 3, 1 / 3, 0], [1 / 2, 1 / 2, 0, 0], [1 / 2, 0, 1 / 2, 0], [0, 0, 0, 1]])
    expected = np.linalg.solve(np.eye(4) - 0.85 * walk.T, np.full(4, 0.15 / 4))
    assert lexrank([["a", "b", "the"], ["a", "the"], ["b", "the"], ["c", "the"]]) == pytest.approx(expected)


def test_without_jumps_the_scores_are_those_of_the_lexrank_package():
    """Its version 0.1.0 gave these, with each sentence as a document and a threshold of 0.1."""
    scores = lexrank([words_of(each) for each in STORM], jump=0)
    assert len(STORM) * scores == pytest.approx([1, 0.8, 0.8, 1.6, 0.8, 1], abs=1e-4)


def test_too_much_is_refused(monkeypatch):
    with pytest.raises(SumtkError, match="at most 20,000 sentences"):
        lexrank([["a"]] * 20_001)
    monkeypatch.setattr(module, "MOST_LINKS", 10)
    with pytest.raises(SumtkError, match="pairs of similar"):
        lexrank([["a"], ["b"]] * 3)


@given(st.text("aB .?'\n雨。", max_size=400), st.sampled_from(["lead", "lexrank"]), st.integers(1, 30))
def test_any_text_gives_one_line_of_its_own_characters_within_the_limit(text, baseline, limit):
    found = summary(text, baseline, max_chars=limit).text
    assert len(found) <= limit and "\n" not in found and bool(found) == bool(text.strip())
    rest = iter(text)
    assert all(character in rest for character in found.replace(" ", ""))


@pytest.mark.parametrize("baseline", ["lead", "lexrank"])
@pytest.mark.parametrize("unit", ["word ", "x", "雨"])
def test_a_text_without_a_full_stop_is_not_its_own_summary(baseline, unit):
    found = summary(unit * 5000, baseline)
    assert found.cut and 0 < len(found.text) <= 2000


def test_a_text_over_the_limit_is_named_and_the_rest_are_written(sumtk, monkeypatch):
    monkeypatch.setattr(module, "MOST_SENTENCES", 3)
    Path("in").mkdir()
    for name, text in {"a.txt": STORM[0], "big.txt": " ".join(STORM), "c.txt": STORM[1]}.items():
        Path("in", name).write_text(text)
    result = sumtk("generate", "--baseline", "lexrank", "--input", "in", "--output", "out.jsonl", fails=True)
    records = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert [each["summary"] for each in records] == [STORM[0], "", STORM[1]]
    assert "big.txt: LexRank takes at most 3" in result.err and "at most 3" in records[1]["error"]
    with pytest.raises(SumtkError, match="Text 2: LexRank"):
        Summarizer.baseline("lexrank").summarize([STORM[0], " ".join(STORM)])
