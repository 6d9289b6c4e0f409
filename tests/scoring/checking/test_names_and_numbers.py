import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumtk.scoring.checking.names import Names
from sumtk.scoring.checking.numbers import Numbers


def names(source, sentence, **how):
    return [sentence[start:end] for start, end in Names(source).lacking(sentence, **how)]


def numbers(source, sentence, language="en"):
    return [sentence[start:end] for start, end in Numbers(source, language).lacking(sentence, language)]


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        ("The dam broke.", "Officials said the dam broke. Nobody was hurt."),
        ("The dam broke.", 'She said: "Nobody expected it."'),
        ("Okafor resigned.", "They took Okafor's seat, and Okafor’s desk."),
        ("Okafor resigned.", "Meanwhile Okafor resigned. Yesterday Okafor left. Reportedly Okafor wept."),
        ("Okafor resigned.", "It is Mr Okafor who resigned, I think."),
        ("The U.S. objects.", "So the US objects."),
        ("The US objects.", "So the U.S. objects, as the United States and Americans do."),
        ("The United States objects.", "So the U.S. objects."),
        ("The Department of Justice sued.", "So the DOJ sued."),
        ("The WHO met.", "So the World Health Organization met."),
        ("rain hit beyoncé 's show in são paulo .", "Rain hit Beyonce's show in Sao Paulo."),
        ("Syria, China and France met.", "The Syrian, Chinese and French sides met."),
        ("It is due on Sept. 3, a Tuesday.", "It is due in September, on a Tue."),
        ("Sales rose in FY 2023.", "Sales rose in FY2023."),
        ("The dam broke.", "Heavy Rain Breaks the Dam"),
        ("The dam broke.", "HEAVY RAIN BREAKS DAM"),
    ],
)
def test_no_false_alarm(source, sentence):
    assert names(source, sentence) == []


@pytest.mark.parametrize(
    ("source", "sentence", "lacking"),
    [
        ("The ban holds.", "It was Ban Ki-moon who spoke in Geneva.", ["Ban Ki-moon", "Geneva"]),
        ("Okafor scored.", "Daniel Okafor scored for Leeds.", ["Daniel Okafor", "Leeds"]),
        ("Okafor scored.", "It was Mr. Reyes's goal.", ["Reyes"]),
        ("Austria and Iran met.", "So Australia and Iraq met.", ["Australia", "Iraq"]),
        ("It ends on Monday.", "It ends on Friday.", ["Friday"]),
        ("They told Ann and us so.", "So the US said.", ["US"]),
        ("The agency objects.", "NASA objects.", ["NASA"]),
    ],
)
def test_a_new_name_is_found(source, sentence, lacking):
    assert names(source, sentence) == lacking


def test_a_first_word_is_a_name_only_if_something_else_says_so():
    assert names("The dam broke.", "Reyes fled. Police came.", is_name=lambda word: word == "Reyes") == ["Reyes"]


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        ("Five men and 12 women came.", "5 men and twelve women came."),
        ("Twenty-five came, of one hundred and six.", "25 of 106 came."),
        ("It cost $2.5m.", "It cost 2.5 million dollars, or $2,500,000."),
        ("It cost two million.", "It cost 2 mln."),
        ("It cost 2,483,000.", "It cost 2.5 million."),
        ("497 came.", "Nearly 500 came."),
        ("it cost $ 1, 200 , or 3. 5 % .", "It cost $1,200, or 3.5 percent."),
        ("Revenue ($ millions) | 41.2", "Revenue was $41.2 million."),
        ("It ran in 2019-20.", "It ran from 2019 to 2020."),
        ("It is on 2023-04-12, at 21:00.", "It is on 12 April 2023, at 9 pm."),
        ("It came fourth.", "It came 4th."),
        ("Ann and Tom came, with a crowd.", "Two friends came first, with hundreds of others."),
        ("３５ came.", "35 came."),
    ],
)
def test_the_same_number_in_another_form(source, sentence):
    assert numbers(source, sentence) == []


@pytest.mark.parametrize(
    ("source", "sentence", "lacking"),
    [
        ("It cost $5 million.", "It cost $5 billion.", ["5 billion"]),
        ("It rose 3.5%.", "It rose 35%, or 5.3%.", ["35", "5.3"]),
        ("497 came.", "500 came, or about 900.", ["500", "900"]),
        ("Five came.", "Seven came.", ["Seven"]),
        ("It was in 2019.", "It was in about 2020.", ["2020"]),
        ("They won 2-1.", "They won 3-1.", ["3-1"]),
        ("Call 12345678901234567890.", "Call 12345678901234567891.", ["12345678901234567891"]),
    ],
)
def test_a_new_number_is_found(source, sentence, lacking):
    assert numbers(source, sentence) == lacking


def test_numbers_in_another_language():
    source = "Vinieron cinco personas, y pagaron 1.500,50 euros de 170 millones."
    assert numbers(source, "Vinieron 5, pagaron 1500,50 de 170 millones, y 8 no.", "es") == ["8"]
    assert Numbers("五个人付了3万元。", "zh").lacking("5 people paid 30,000 yuan, not 45,000.") == [(31, 37)]


@given(
    st.lists(st.sampled_from([*"019.,-:/ ’$%½²٣", "m", " million", "five", "US", "Ann", "'s", "Ł", "\n"]), max_size=14)
)
def test_a_text_lacks_nothing_of_its_own(pieces):
    text = "it is " + "".join(pieces)
    assert names(text, text) == numbers(text, text) == []
