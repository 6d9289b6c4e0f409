"""Briefs by a chat model, through a stand-in server."""

import pytest
from briefing import TOPICS, report, sentences_on
from judges import word_checker
from stand_in import StandIn, error, first_sentence

from sumtk import Summarizer, SumtkError

TEXT = " ".join(sentences_on("harbour", 8))


def brief(server, source, **options):
    summarizer = Summarizer.from_endpoint(server.url, "stand-in")
    summarizer.checker = word_checker()
    return summarizer.brief(source, **options)


def test_a_text_that_fits_is_sent_once_with_the_length_and_the_focus():
    with StandIn(window=4000) as server:
        found = brief(server, TEXT, words=20, focus="the cranes")
    (asked,) = [each for each in server.asked if each.text == TEXT]
    assert "18 words" in asked.instruction and "the cranes" in asked.instruction
    assert found.summary == sentences_on("harbour", 1)[0]


def test_headings_and_the_shortest_answers_are_sent_too():
    talk = "\n".join(f"Ann: {each}\nBob: No." for each in sentences_on("harbour", 90))
    with StandIn(window=8000) as server:
        brief(server, talk)
        brief(server, report(5))
    assert talk in server.texts and any("\nOrchard\n" in text for text in server.texts)


def test_a_long_one_is_sent_whole_in_parts_and_merged_beside_its_passages():
    def answer(asked):
        return "This report examines six services." if asked.text.startswith("Notes:") else first_sentence(asked)

    with StandIn(answer, window=2000) as server:
        found = brief(server, report())
    *parts, merging = server.texts
    assert all(sentence in " ".join(parts) for topic in TOPICS for sentence in sentences_on(topic, 30))
    assert "This report examines how the council" in merging.partition("Passages:")[2]
    assert found.sentences[0].text == "This report examines six services."


def test_a_sentence_that_fails_is_written_again_from_its_evidence():
    true = sentences_on("harbour", 8)[3]
    false = true.replace("the council had", "smugglers burned")

    with StandIn(lambda asked: true if "Sentence:" in asked.text else false, window=4000) as server:
        found = brief(server, TEXT, words=40)
    assert (found.sentences[0].text, found.sentences[0].verdict) == (true, "supported")
    assert true in server.texts[-1] and server.texts[-1].endswith(false)


def test_a_part_that_fails_fails_the_brief():
    last = sentences_on("orchard", 30)[-1]
    with (
        StandIn(lambda asked: error(400) if last in asked.text else first_sentence(asked), window=2000) as server,
        pytest.raises(SumtkError, match="400"),
    ):
        brief(server, report())


def test_another_language_is_marked_unchecked_and_a_new_number_is_dropped():
    text = "Le conseil municipal a fermé le vieux pont lundi, après la découverte de fissures dans les piliers. " * 4
    with StandIn(lambda asked: "Le conseil a fermé le vieux pont lundi. Les fissures ont coûté 9 millions.") as server:
        found = brief(server, text)
    assert found.sentences[0].verdict == "unchecked" and "9" not in found.summary
    assert "only English" in found.notes[0]


def test_a_meetings_brief_keeps_its_sentences_under_their_headings():
    talk = (
        "Ann: This conversation is to plan the ferry launch, which moves to March. I ask Bob for the budget.\n"
        "Bob: I will send the budget on Friday, as you ask, Ann.\n"
    )
    own = ["This conversation plans the launch.", "The ferry launch moves to March.", "Ann asks Bob for the budget."]
    reply = "{}\n\n**Decisions:**\n- {}\n\n**Next steps**\n- {} He will send it on Friday.".format(*own)
    with StandIn(lambda asked: reply) as server:
        found = brief(server, talk * 2)
    assert [each.text for each in found.sentences] == [*own, "He will send it on Friday."]


def test_a_long_brief_has_room_for_its_reply():
    with StandIn(window=32_000) as server:
        brief(server, report(), words=1000)
    assert server.asked[-1].body["max_tokens"] > 1500


@pytest.mark.parametrize("reply", ["I cannot help with that request.", "港口的起重机和泊位去年都有了很大的改善。"])
def test_it_says_so_if_nothing_of_the_models_is_used(reply):
    with StandIn(lambda asked: reply) as server:
        found = brief(server, TEXT)
    assert {each.verdict for each in found.sentences} == {"quoted"} and "document's own" in found.notes[0]


def test_a_document_that_the_server_refuses_does_not_stop_a_digest():
    school = " ".join(sentences_on("school", 8))
    with StandIn(lambda asked: error(400) if asked.text == school else first_sentence(asked)) as server:
        found = brief(server, [TEXT, school])
    assert found.sentences and found.left_out == ("text 2",) and "400" in found.notes[-1]
