import numpy as np

from sumtk.apps.serving.explaining import explain
from sumtk.summarizing.results import Summarized, Summary, Trace
from sumtk.text.pipeline import Pipeline


def explained(text, summary, tokens=None, attention=None, read=None):
    """The explanation, and for each summary word the source words that it drew on."""
    source = Pipeline().encode(text)
    trace = tokens and Trace(tokens, np.array([attention]), None)
    summaries = [Summary(summary, 0, 0, False, [], trace)]
    found = explain(Summarized(source.text, source.cut(read) if read else source, bool(read), summaries), text)
    assert "".join(found["source"]) == text and "".join(part["text"] for part in found["summary"]) == summary
    words = [part for part in found["summary"] if part["word"]]
    return found, {word["text"]: {found["source"][at]: weight for at, weight in word["drew_on"]} for word in words}


def new_words(found):
    return [part["text"] for part in found["summary"] if part["new"]]


def test_attention_goes_from_tokens_to_words_and_leaves_out_punctuation():
    attention = [[0.2, 0, 0.6, 0.2], [0, 0, 0, 1], [1, 0, 0, 0], [0, 1, 0, 0], [0.5, 0, 0, 0.5]]
    found, drew_on = explained("Acme sold, 1,500", "Sale: Acme", ["sale", ":", "ac@@", "me", "<t>"], attention)
    assert drew_on == {"Sale": {"Acme": 0.5, "1,500": 0.5}, "Acme": {"Acme": 0.5, "sold": 0.5}}
    assert found["basis"] == "attention" and new_words(found) == ["Sale"]


def test_new_words_ignore_case_and_possessives_but_not_digits():
    found, _ = explained("ACME’s profit was 4.5 million in 東京", "Acme profit 5 million, 4.5 北京")
    assert new_words(found) == ["5", "北"]


def test_without_attention_a_word_comes_from_the_longest_shared_run_that_was_read():
    found, drew_on = explained("the cat saw the dog bite the dog food", "the dog ate food", read=5)
    assert found["basis"] == "same_words" and "".join(found["source"][: found["read"]]) == "the cat saw the dog"
    assert found["summary"][0]["drew_on"] == [(6, 1.0)]
    assert drew_on["ate"] == drew_on["food"] == {} and new_words(found) == ["ate"]


def test_the_notes_are_what_generate_warns_of():
    result = Summarized("a 東", None, True, [Summary("a", cut=True)], unspellable="東")
    cut, unfinished, unknown = explain(result, "a 東")["notes"]
    assert "whole text" in cut and "stops short" in unfinished and unknown.endswith("unknown: 東")


def test_texts_with_no_words():
    assert explained("", "")[0] == {
        "basis": "same_words",
        "source": [],
        "paragraphs": [],
        "read": 0,
        "summary": [],
        "notes": [],
    }
    assert explained("?", "a", ["a"], [[1.0]])[1] == {"a": {}}
