import pytest

from sumtk.text.pipeline import Pipeline

NAME, VERB = ("It hired Haskins and Sells today.", "HIRED"), ("It buys and sells oil.", "OIL")


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([NAME] * 2 + [VERB], "Unit sells stake"),
        ([NAME] * 11 + [VERB] * 9, "Unit sells stake"),
        ([NAME] * 2 + [("It sold oil.", "Acme sells oil")], "Unit sells stake"),
        ([NAME] * 12 + [VERB], "Unit Sells stake"),
    ],
)
def test_a_capital_needs_clear_evidence(learn, write, pairs, expected):
    assert write(learn(pairs), "The unit sold a stake.", "unit sells stake") == expected


def test_where_the_training_text_is_unsure_the_input_decides(learn, write):
    assert write(learn([NAME] * 2 + [VERB]), "Sells left.", "exit of sells") == "Exit of Sells"


def test_a_word_takes_only_its_own_spelling(write):
    assert write(Pipeline(), "Die Maße der Kiste.", "die masse") == "Die masse"


def test_a_language_with_a_dotless_i_has_a_dotted_capital(write):
    assert write(Pipeline(casing="bir yıl açıldı"), "Yok.", "iki yıl") == "İki yıl"
