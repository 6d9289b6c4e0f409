import re

import pytest
from briefing import TOPICS, first_two, report, scripted, sentences_on
from hypothesis import given, settings
from hypothesis import strategies as st

from sumtk import SumtkError
from sumtk.documents.document import Document, Mark, Part, Place
from sumtk.summarizing.briefs.citing import citation

NEWS = (
    "The council closed the old bridge on Monday after inspectors found deep cracks in two piers. "
    "Mayor Ruiz met angry traders at the town hall. "
    "She promised a free ferry until the repairs end. "
    "Engineer Olsen expects the repairs to cost 4 million euros. "
    "He wants the work finished before winter storms arrive."
)
LEAD = "The council closed the old bridge on Monday."
TALK = (
    "Ann: Good morning, is the budget ready for the board meeting or do you need more time for that?\n"
    "Bob: I will send the budget on Friday.\n"
    "Ann: Fine. I will book the large room.\n"
    "Bob: Thanks, that is a great help to me, and see you at the meeting then."
)


def texts(brief):
    return [each.text for each in brief.sentences]


def topics_in(text):
    return {topic for topic, words in TOPICS.items() if set(words.split()) & set(re.findall(r"\w+", text))}


def test_every_sentence_has_passed_and_points_into_the_document():
    brief = scripted().brief(report())
    assert len(brief.sentences) > 5 and {each.verdict for each in brief.sentences} <= {"supported", "quoted"}
    for sentence in brief.sentences:
        closest = sentence.evidence[0]
        assert brief.documents[0].text[closest.start : closest.end] == closest.text == sentence.text


def test_a_brief_opens_with_the_subject_and_ranges_over_the_whole():
    brief = scripted().brief(report(), words=240)
    assert texts(brief)[0].startswith("This report examines")
    assert len(topics_in(brief.summary)) >= 5 and "orchard" in topics_in(brief.summary)
    starts = [each.evidence[0].start for each in brief.sentences]
    assert starts == sorted(starts)


def test_a_conclusion_is_used_and_an_appendix_is_not():
    finding = "We found that the council spent most on the harbour and least on the library."
    appendix = " ".join(sentences_on("harbour", 40, seed=1))
    brief = scripted().brief(f"{report()}\n\nConclusions\n\n{finding}\n\nAppendix A\n\n{appendix}")
    assert finding in texts(brief) and not any(text in appendix for text in texts(brief))


def test_a_paragraph_that_is_labelled_as_the_summary_opens_the_brief():
    subject = "The council proposes new rules for the harbour and the railway."
    head = f"AGENCY: The Office of the Council for Harbour and Railway.\n\nSUMMARY: {subject}\n\n"
    brief = scripted().brief(head + report().partition("last year.")[2])
    assert texts(brief)[0] == subject and "AGENCY" not in brief.summary


def test_an_invention_is_never_shown():
    invention = "Ban Ki-moon condemned nuclear weapons."
    brief = scripted(lambda text: [f"{invention} {first_two(text)[0]}"]).brief(report())
    assert brief.sentences and "nuclear" not in brief.summary


def test_a_failed_sentence_gives_way_to_another_candidate_or_else_to_the_sources_own():
    wrong = "Engineer Olsen expects the repairs to cost 9 million euros."
    right = "Olsen expects the repairs to cost 4 million euros."
    again = scripted(lambda text: [f"{LEAD} {wrong}", f"{LEAD} {right}"]).brief(NEWS).sentences
    assert (right, "supported") in [(each.text, each.verdict) for each in again]
    quoted = scripted(lambda text: [f"{LEAD} {wrong}"]).brief(NEWS).sentences
    assert (f"Engineer {right}", "quoted") in [(each.text, each.verdict) for each in quoted]
    assert not any("9" in each.text for each in (*again, *quoted))


def test_a_quote_that_fills_the_length_stands_where_the_source_has_it():
    cost = "Engineer Olsen expects the repairs to cost 4 million euros."
    found = texts(scripted(lambda text: [f"{LEAD} {cost}"]).brief(NEWS, words=38))
    assert found[:3] == [LEAD, "Mayor Ruiz met angry traders at the town hall.", cost]


def test_sentences_part_at_a_lost_stop_and_not_after_a_title():
    own = ["Ms. Ruiz leads the bridge repair board (BRB).", "The board meets the traders weekly."]
    brief = scripted(lambda text: [" ".join(own).replace(").", ")")]).brief(" ".join([*own, NEWS]))
    assert texts(brief)[:2] == own


def test_a_name_that_the_source_lacks_fails_whatever_the_support():
    summarizer = scripted(lambda text: [f"{LEAD} Mayor Elena Ruiz met angry traders."])
    summarizer.checker.threshold = 0
    assert "Elena" not in summarizer.brief(NEWS).summary


def test_a_pronoun_stays_only_after_the_sentence_that_it_points_at():
    ferry = "She promised a free ferry until the repairs end."
    kept = texts(scripted(lambda text: [f"{LEAD} Mayor Ruiz met angry traders. {ferry}"]).brief(NEWS))
    assert kept[kept.index(ferry) - 1] == "Mayor Ruiz met angry traders."
    misplaced = f"{LEAD} Mayor Ruiz met angry traders. He wants the work finished before winter storms arrive."
    assert not re.search(r"traders\. He", scripted(lambda text: [misplaced]).brief(NEWS).summary)
    assert not scripted(lambda text: [ferry]).brief(NEWS).summary.startswith("She")


def test_a_sentence_that_lost_its_doubt_is_replaced_by_the_whole():
    whole = "Critics claim that the council ignored three earlier warnings about the bridge."
    cut = "The council ignored three earlier warnings about the bridge."
    brief = scripted(lambda text: [f"{LEAD} {cut}"]).brief(f"{NEWS} {whole}", words=45)
    assert whole in texts(brief) and cut not in texts(brief)


def test_words_given_to_the_wrong_speaker_are_given_back():
    summarizer = scripted(lambda text: ["Ann will send the budget on Friday. She will book the large room."])
    said = {"Bob": "send the budget", "Ann": "book the large room"}
    for judge in summarizer.checker.judges:
        judge.odds = lambda premise, claim: 8.0 if said[claim.split()[0]] in claim else -8.0
    assert texts(summarizer.brief(TALK)) == ["Bob will send the budget on Friday.", "Ann will book the large room."]


def test_a_copied_turn_is_shown_only_as_a_quote_with_its_speaker():
    brief = scripted(lambda text: ["Ann: Fine. I will send the budget on Friday."]).brief(TALK, words=20)
    assert brief.sentences and {each.verdict for each in brief.sentences} == {"quoted"}
    assert all(re.match("(Ann|Bob): ", text) for text in texts(brief))
    assert "Ann: I will send" not in brief.summary


def test_a_speaker_with_a_long_role_keeps_their_words():
    minister = "Hon. Ann Lee (Minister of Roads and Public Works, Lib.)"
    brief = scripted(lambda text: [""]).brief(f"{TALK}\n{minister}: The roads fund runs out in May.", words=90)
    assert f"{minister}: The roads fund runs out in May." in texts(brief)


@pytest.mark.parametrize("lead_in", ["Staff must never:", "Prohibited conduct"])
def test_an_item_keeps_the_words_that_forbid_it(lead_in):
    item = "Send customer data by personal email to outside suppliers."
    brief = scripted(lambda text: [item]).brief(f"{NEWS}\n\n{lead_in}\n\n- {item}\n- Share passwords.", words=100)
    assert f"{lead_in.rstrip(':')}: {item}" in texts(brief) and item not in texts(brief)


def test_a_document_that_is_mostly_a_table_is_read(tmp_path):
    rows = "\n".join(f"| {number} | {each} |" for number, each in enumerate(sentences_on("clinic", 60)))
    (tmp_path / "risks.md").write_text(f"The office updates this file monthly.\n\n| No | Risk |\n|---|---|\n{rows}")
    brief = scripted().brief(tmp_path / "risks.md")
    assert topics_in(brief.summary) == {"clinic"} and "mostly tables" in brief.notes[0]


def test_a_bad_file_does_not_stop_a_folder(tmp_path):
    (tmp_path / "a.txt").write_text(NEWS)
    (tmp_path / "b.pdf").write_text("not a PDF")
    brief = scripted().brief(tmp_path)
    assert brief.left_out == ("b.pdf",) and citation(brief, brief.sentences[0]) == "[a.txt, ¶ 1]"
    with pytest.raises(SumtkError, match="give Path"):
        scripted().brief(str(tmp_path))


def test_another_languages_speech_is_quoted_as_it_is():
    said = "Ana: Nós temos um milhão de euros para as obras da ponte.\nRui: As obras começam em março, não é verdade?\n"
    assert "um milhão" in scripted(lambda text: [""]).brief(said * 2, words=40).summary


def test_nothing_is_said_twice():
    paragraph = " ".join(sentences_on("harbour", 20))
    brief = scripted().brief("\n\n".join([paragraph] * 12), words=200)
    assert len(set(texts(brief))) == len(texts(brief)) > 5


@settings(max_examples=15)
@given(st.integers(15, 600))
def test_a_length_is_met(words):
    assert 0.7 * words <= len(scripted().brief(report(), words).summary.split()) <= words


def test_the_usual_length_and_the_work_grow_far_more_slowly_than_the_document():
    small, large = scripted(), scripted()
    short, long = (len(each.brief(report(count)).summary.split()) for each, count in ((small, 40), (large, 400)))
    assert short < long < 2 * short
    assert len(" ".join(large.backend.texts)) < 2 * len(" ".join(small.backend.texts))


def test_a_focus_chooses_the_passages():
    brief = scripted().brief(report(), words=80, focus="What happened to the nurses and vaccines?")
    assert topics_in(brief.summary) == {"clinic"} and not brief.notes
    assert "focus" in scripted().brief(report(), focus="volcanoes").notes[0]


def test_a_digest_names_each_document_and_shares_the_words():
    sources = [" ".join(sentences_on(topic, 12)) for topic in ("harbour", "school", "clinic")]
    brief = scripted().brief([*sources, sources[0]], words=160)
    assert 112 <= len(brief.summary.split()) <= 160 and len(set(texts(brief))) == len(texts(brief))
    for sentence in brief.sentences:
        assert sentence.evidence[0].text in brief.document_of(sentence).text
        assert citation(brief, sentence) == f"[{sentence.evidence[0].document}, ¶ 1]"
    assert {each.evidence[0].document for each in brief.sentences} >= {"text 1", "text 2", "text 3"}


@pytest.mark.parametrize(
    ("place", "cited"),
    [(Place(4), "[p. 4]"), (Place(time=725.9), "[12:05]"), (Place(time=3725), "[1:02:05]"), (Place(), "[¶ 2]")],
)
def test_citations(place, cited):
    parts = [Part("Bridge", "heading", None, []), Part(NEWS, "prose", None, [Mark(0, place)])]
    brief = scripted().brief(Document.of("news", parts))
    assert citation(brief, brief.sentences[0]) == cited


def test_a_transcript_without_stops_is_split_at_its_cues():
    cues = [each.lower().rstrip(".") for topic in TOPICS for each in sentences_on(topic, 10)]
    marks = [Mark(len(" ".join(cues[:at])) + bool(at), Place(time=5.0 * at)) for at in range(len(cues))]
    brief = scripted(lambda text: [""]).brief(Document.of("talk", [Part(" ".join(cues), "turn", None, marks)]))
    assert len(brief.sentences) > 1
    assert {each.evidence[0].start for each in brief.sentences} <= {mark.start for mark in marks}


def test_a_text_of_a_few_words_comes_back_unwritten():
    summarizer = scripted()
    assert texts(summarizer.brief("The bridge is closed.")) == ["The bridge is closed."]
    assert not summarizer.backend.texts


def test_progress_only_rises_and_can_cancel():
    heard = []
    scripted().brief(report(), progress=lambda done, total: heard.append(done / total))
    assert heard == sorted(heard) and heard[0] == 0 and heard[-1] == 1 and len(set(heard)) > 3

    def cancel(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scripted().brief(report(), progress=cancel)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("", {}, "no text"),
        ("* * *", {}, "no text"),
        ([], {}, "nothing to summarize"),
        ("report.pdf", {}, r"Path\('report.pdf'\)"),
        ([NEWS] * 9, {"words": 50}, "--words 108 or more"),
        (NEWS, {"words": 0}, "--words"),
        (NEWS, {"words": 5}, "fits in 5 words"),
        (NEWS, {"focus": "x" * 1001}, "--focus"),
    ],
)
def test_refusals(source, options, cause):
    with pytest.raises(SumtkError, match=cause):
        scripted().brief(source, **options)


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from([*NEWS.split(), "\n", "\n\n", "Ann:", "- ", "。", "中文", "(", '"', "um", "…"]), max_size=90
    )
)
def test_any_text_gives_a_brief_or_a_message(words):
    try:
        brief = scripted().brief(" ".join(words), words=40)
    except SumtkError as error:
        assert re.search("no text|no sentence", str(error))
    else:
        assert all(each.evidence and each.verdict != "unsupported" for each in brief.sentences)
