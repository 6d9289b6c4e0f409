"""A published model is not made to write more than it was given."""

import pytest
from published import tiny_published

from sumtk import Summarizer

SHORT = ["The dentist moved my appointment to Thursday.", "Page 3 of 3"]
SENTENCE = "The council said on Monday that it will close the old bridge for repairs in the spring."


@pytest.fixture(params=["t5", "bart"])
def wordy(request):
    """With a minimum of its own, as bart-large-cnn has."""
    summarizer = Summarizer.from_pretrained(tiny_published(request.param))
    summarizer.backend.defaults |= {"min_len": 56, "max_len": 60}
    return summarizer


def test_a_text_too_short_to_shorten_comes_back_as_it_is(wordy):
    assert wordy.summarize(SHORT) == SHORT
    assert len(wordy.summarize(SHORT[0], max_words=3).split()) <= 3


def test_the_minimum_gives_way_and_the_summary_is_shorter_than_its_input(wordy):
    alone = wordy.summarize(SENTENCE)
    assert len(alone) < len(SENTENCE) and len(alone.split()) < len(SENTENCE.split())
    assert wordy.summarize([SENTENCE * 9, SENTENCE])[1] == alone


@pytest.mark.parametrize("asked", [{"shorten": False}, {"min_len": 56}, {"min_len": 50}])
def test_a_user_can_insist_on_a_minimum(wordy, asked):
    (result,) = wordy.results(SHORT[1:], wordy.options(asked | {"block_repeats": False}))  # an untrained one loops
    assert len(result.summaries[0].ids) >= 50
