"""`--long whole`, with which `generate` reads a long text."""

from briefing import TOPICS, first_two, report, scripted, sentences_on

from sumtk.text.sentences import split_finely


def test_the_summary_draws_on_the_whole_and_keeps_a_summarys_length():
    summarizer = scripted(lambda text: [" ".join(split_finely(text)[:4])], window=300)
    cut = summarizer.records(report(), long="cut")
    whole = summarizer.records(report())
    assert cut["source_truncated"] and not whole["source_truncated"]
    later = [sentence for topic in list(TOPICS)[2:] for sentence in sentences_on(topic, 30)]
    assert any(sentence in whole["summary"] for sentence in later)
    assert not any(sentence in cut["summary"] for sentence in later)
    assert 30 < len(whole["summary"].split()) < 75 and whole["score"] == -1


def test_the_work_is_bounded_and_short_texts_keep_their_places():
    summarizer = scripted(window=300)
    short, long, other = summarizer.summarize(["The bridge is shut.", report(300), "The ferry is free."])
    assert (short, other) == ("The bridge is shut.", "The ferry is free.") and long.startswith("This report")
    assert len(summarizer.backend.texts) == 2 + 4


def test_limits_nbest_and_the_rule_on_names_hold():
    summarizer = scripted(lambda text: [f"{first_two(text)[0]} Then Ban Ki-moon spoke."] * 2, window=300)
    record = summarizer.records(report(), nbest=2, max_chars=200)
    assert len(record["nbest"]) == 2 and 0 < len(record["summary"]) <= 200
    assert "Ki-moon" not in summarizer.summarize(report())


def test_a_headline_stays_one_headline():
    summarizer = scripted(lambda text: [" ".join(text.split()[1:5])], window=300)
    assert len(summarizer.summarize(report()).split()) == 4
