import pytest

from sumtk.summarizing.briefs.speech import fluent, with_speaker, without_gender
from sumtk.summarizing.briefs.wording import is_miscut, leans, states_subject, without_connective


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("He resigned.", True),
        ("This was costly.", True),
        ("Since this method is slow, few use it.", True),
        ("On April 19, he ordered a blockade.", True),
        ("However, prices fell.", True),
        ("Prices will fall, she said.", True),
        ("This report examines prices.", False),
        ("Prices fell this year.", False),
        ("Hens such as Leghorns lay more.", False),
        ("IT spending rose.", False),
        ("This annual report covers ports.", False),
        ("This is the report.", True),
        ("In this paper we perform such a comparison.", True),
        ("Italy voted on Sunday.", False),
    ],
)
def test_leaning(sentence, expected):
    assert leans(sentence) == expected


def test_subjects_and_connectives():
    assert states_subject("In this paper, we study bees.") and states_subject("This GAO report reviews ports.")
    assert not states_subject("This report was printed in May.")
    assert without_connective("However, prices fell.") == "Prices fell."
    assert without_connective("But iPhones sold well.") == "iPhones sold well."
    assert without_connective("So far, prices have held.") == "So far, prices have held."


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The plant will close in June.", True),
        ("If talks with the union fail, hundreds will lose their jobs.", True),
        ("If talks with the union fail, the plant will close in June.", False),
        ("Jobs depend on a deal.", False),
    ],
)
def test_miscuts(sentence, expected):
    source = (
        "If talks with the union fail, the plant (built in 1960) will close in June and hundreds will lose their jobs."
    )
    assert is_miscut(sentence, source) == expected


def test_speech():
    assert fluent("Um , we we need {vocalsound} uh a a new case .") == "we need a new case."
    assert (
        fluent("The hole is 5 mm wide, and we had had 2 2 of them.")
        == "The hole is 5 mm wide, and we had had 2 2 of them."
    )
    assert with_speaker("She'll call.", "Ann is late.", {"Ann", "Bob"}) == "Ann will call."
    assert with_speaker("She'll call.", "Ann's sister is late.", {"Ann", "Bob"}) == "She'll call."
    guessed = "Speaker 1 lost her key. She'll ask Speaker 2 for his."
    named = "Speaker 1 lost Speaker 1's key. Speaker 1 will ask Speaker 2 for Speaker 2's."
    assert without_gender(guessed, {"Speaker 1", "Speaker 2"}) == named


@pytest.mark.parametrize(
    "said",
    ["It ends in twenty twenty six, fifty fifty with HM Treasury.", "Call one one two about the five mm ERM gap."],
)
def test_speech_keeps_its_numbers_and_names(said):
    assert fluent(said) == said


@pytest.mark.parametrize(
    "sentence", ["Thus far none has paid.", "However much we spend, it fails.", "But for rain we won."]
)
def test_only_a_connective_is_taken_for_one(sentence):
    assert without_connective(sentence) == sentence


def test_a_pronoun_that_may_be_anothers_stays():
    assert with_speaker("He will send it.", "Ann asked Bob for it.", {"Ann", "Bob"}) == "He will send it."
    told = "Speaker 1 says that Maria is away because she is ill."
    assert without_gender(told, {"Speaker 1", "Speaker 2"}) == told
