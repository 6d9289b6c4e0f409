import pytest

from sumtk.scoring import Scorer
from sumtk.scoring.extraction import describe
from sumtk.scoring.lead import lead_baseline
from sumtk.text.sentences import marked_sentences


def test_statistics_worked_by_hand():
    found = describe(["<t> a b c </t> <t> a b c </t>", "X <unk> 7 y"], ["a b c d", "x y 8"], Scorer())
    assert found == pytest.approx(
        {
            "length": 5,
            "novel_1grams": 100 * 2 / 10,
            "novel_2grams": 100 * 4 / 8,
            "novel_3grams": 100 * 4 / 6,
            "repeated_trigrams": 100 * 1 / 6,
            "unk_rate": 10,
            "unsupported_numbers": 50,
        }
    )


@pytest.mark.parametrize(
    ("summary", "source", "share"),
    [
        ("1200 jobs, up 3.5.", "1,200 jobs, up 3.5%", 0),
        ("up 35", "up 3.5", 100),
        ("up 5", "up 15", 100),
        ("up #.#", "up 3.5", 0),
        ("up ##", "up #.#", 100),
        ("C# ships", "it ships", 0),
        ("涨３成", "上涨3成", 0),
        ("18/26/2029 at 34:11", "18:34 on 26/11/2029", 100),
        ("26/11/2029 at 18:34", "18:34 on 26/11/2029", 0),
        ("34 left", "at 18:34", 100),
        ("34 : 18", "18 : 34", 100),
        ("18:34", "at 18 : 34", 0),
        ("##:## and ##h##", "18:34 and 9h05", 100),
        ("##:## and #h##", "18:34 and 9h05", 0),
        ("10-15 days", "10–15 days", 0),
        ("15–10 days", "10–15 days", 100),
        ("٥٫٣", "٣٫٥", 100),
        ("१२ दिन", "12 दिन", 0),
        ("12 500 places", "12\u202f500 places", 0),
        ("12 300 places", "12 500 ou 8 300 places", 100),
        ("100 left on July 6", "on July 6 100 left", 0),
        ("2029年26月11日", "2029年11月26日", 100),
        ("11月26日", "2029年11月26日", 0),
        ("3死5伤", "3人死亡，5人受伤", 0),
        ("300人", "截至2019，300人", 0),
        ("26 May 2031", "26 May 2029 to 13 May 2031", 100),
    ],
)
def test_numbers_that_the_source_lacks(summary, source, share):
    assert describe([summary], [source], Scorer())["unsupported_numbers"] == share


@pytest.mark.parametrize(
    ("protocol", "source", "reference", "name", "sentences"),
    [
        ("gigaword", "a b c d", "x y", "lead-2-words", ["a b"]),
        ("duc2004", "a" * 74 + "é b", "x", "lead-75-bytes", ["a" * 74]),
        ("cnndm", "a . b . c . d .", "x", "lead-3-sentences", ["a .", "b .", "c ."]),
        ("lcsts", "港口今天关闭", "关闭了", "lead-3-characters", ["港口今"]),
        ("unicode", "港口今天关闭", "关闭了", "lead-3-words", ["港口今"]),
        ("unicode", "It rained. We left.\nThey stayed.", "x\ny", "lead-2-sentences", ["It rained.", "We left."]),
    ],
)
def test_the_lead_suits_the_protocol(protocol, source, reference, name, sentences):
    found, (summary,) = lead_baseline([source], [[reference]], Scorer(protocol))
    assert (found, marked_sentences(summary)) == (name, sentences)
