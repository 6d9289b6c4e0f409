import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumtk.text.sentences import split_sentences


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Mr. Smith paid $3.50 at example.com.", 'He said "it\'s fine."', "Really?"]),
        ("en", ["prices rose #.# percent.", "Shares fell."]),
        (
            "en",
            ["mr. smith went to the u.s. on jan. 5 .", "he said `` it 's fine . ''", "is n't it ?", "up #.# percent"],
        ),
        ("en", ["-lrb- it closed . -rrb-", "`` why ? ''", "nobody knows ..."]),
        ("fr", ["Pourquoi partir ?", "Il pleut, dit-elle.", "Nous restons ensemble."]),
        ("ru", ["Привет 😀, мир.", "Как дела?"]),
        ("pt-BR", ["O porto fechou.", "Os barcos ficaram."]),
    ],
)
def test_raw_and_tokenized_text(language, sentences):
    assert split_sentences(" ".join(sentences), language) == sentences


def test_text_without_spaces():
    assert split_sentences("今天天气好。我们出去玩！好吗？") == ["今天天气好。", "我们出去玩！", "好吗？"]


def test_line_breaks_end_sentences():
    assert split_sentences("A title\n\nIt rained. It stopped.\r\n") == ["A title", "It rained.", "It stopped."]


@given(st.text(st.characters(exclude_characters="<") | st.sampled_from("Aa .!?\"'\n。#")))
def test_only_white_space_is_lost(text):
    sentences = split_sentences(text)
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())
