import gc
import weakref

import pytest
from judges import word_checker

from sumtk.documents.document import Document, Mark, Part, Place
from sumtk.scoring.checking.source import as_document
from sumtk.scoring.checking.verdicts import summary_record

SOURCE = "The council approved the budget on Tuesday. It gives 40 million to schools. The mayor was away."
FRENCH = "Le conseil a approuvé le budget mardi. Il donne 40 millions aux écoles de la ville."


def check(source, summary, checker=None):
    return (checker or word_checker()).check(as_document(source), [summary])[0]


def test_a_record():
    pages = [Part(text, "prose", None, [Mark(0, Place(page, page))]) for page, text in ((3, "It rained."), (4, SOURCE))]
    document = Document.of("minutes", pages)
    (verdicts,) = word_checker().check(document, ["The budget was approved. It gives 70 million to Leeds."])
    record = summary_record(verdicts)
    true, false = record["sentences"]
    assert (true["verdict"], true["missing"]) == ("supported", [])
    assert (false["verdict"], false["missing"]) == ("unsupported", ["70 million", "Leeds"])
    assert record["support"] == false["support"] < 0.5 < true["support"]
    (evidence,) = false["evidence"]
    assert evidence["text"] == document.text[evidence["start"] : evidence["end"]] == "It gives 40 million to schools."
    assert evidence["page"] == 4 and "time" not in evidence


def test_a_copy_needs_no_model_but_a_fragment_does():
    checker = word_checker()
    assert check(SOURCE, "The mayor was away.", checker)[0].support == 1
    assert checker.judges[0].asked == []
    check(SOURCE, "The council approved the budget.", checker)
    assert len(checker.judges[0].asked) == 1


def test_a_new_number_never_passes_whatever_the_models_say():
    checker = word_checker()
    for judge in checker.judges:
        judge.odds = lambda premise, claim: 100.0
    verdicts = check(SOURCE, "Schools get 40 million. Schools get 41 million.", checker)
    assert [each.verdict for each in verdicts] == ["supported", "unsupported"]


@pytest.mark.parametrize("gap", ["\n", " "])
def test_a_sentence_fails_if_the_models_prefer_another_speaker(gap):
    talk = gap.join(["Ann Okafor: Who will call?", "Tom: I will call Ann.", "Eve: Good.", "Tom: Bye."])
    checker = word_checker()
    for judge in checker.judges:
        judge.odds = lambda premise, claim: 6.0 if claim.startswith("Tom will call Ann") else 3.0
    verdicts = check(talk, "Tom will call Ann. Ann will call Tom. Eve will call Ann. Eve is glad.", checker)
    assert [each.verdict for each in verdicts] == ["supported", "unsupported", "unsupported", "supported"]


def test_the_threshold_decides():
    support = check(SOURCE, "The budget was approved.")[0].support
    assert check(SOURCE, "The budget was approved.", word_checker(support))[0].verdict == "supported"
    assert check(SOURCE, "The budget was approved.", word_checker(support + 1e-4))[0].verdict == "unsupported"


def test_the_end_of_a_very_long_sentence_is_read():
    start = "The council approved the budget, " * 40
    assert check(SOURCE, start + "and the mayor was away.")[0].verdict == "supported"
    assert check(SOURCE, start + "and the mayor was jailed.")[0].verdict == "unsupported"


@pytest.mark.parametrize(
    ("source", "summary"),
    [
        (FRENCH, FRENCH),
        (FRENCH, "The council in London gave them 40 million."),
        (SOURCE, FRENCH),
        ("预算通过了。", "预算通过。"),
    ],
)
def test_another_language_is_unchecked(source, summary):
    checker = word_checker()
    verdicts = check(source, summary, checker)
    assert {(each.verdict, each.support, each.missing) for each in verdicts} == {("unchecked", None, ())}
    assert summary_record(verdicts)["support"] is None and checker.judges[0].asked == []


def test_names_and_numbers_are_looked_up_in_another_language():
    number, name = check(FRENCH, "Il donne 70 millions aux écoles. Le conseil a approuvé le budget de Lyon.")
    assert (number.verdict, number.missing) == ("unsupported", ("70",))
    assert (name.verdict, name.missing) == ("unchecked", ("Lyon",))
    assert name.evidence[0].text == "Le conseil a approuvé le budget mardi."


def test_blank_and_odd_input():
    assert check(SOURCE, " \n---\n") == []
    assert [(each.verdict, each.support) for each in check(" ", "It rained.")] == [("unsupported", 0)]
    checker = word_checker()
    check("The \ud800 mayor left.", "A \udc00 mayor left.", checker)
    assert checker.judges[0].asked == [("The \ufffd mayor left.", "A \ufffd mayor left.")]


def test_given_sentences_stay_as_they_are():
    sentences = ["The mayor was away. It rained [1].", ""]
    verdicts = word_checker().check_sentences(as_document(SOURCE), sentences, [(0, 5), None])
    assert [(each.text, each.verdict) for each in verdicts] == [(sentences[0], "unsupported"), ("", "unchecked")]


def test_progress_is_told_before_each_sentence():
    told = []
    word_checker().check(as_document(SOURCE), ["It rained. It snowed.", "It hailed."], lambda *how: told.append(how))
    assert told == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_a_document_is_not_kept():
    checker = word_checker()
    document = as_document(SOURCE)
    checker.check(document, ["It rained."])
    source = weakref.ref(checker._source(document))
    assert source() is not None
    del document
    gc.collect()
    assert source() is None
