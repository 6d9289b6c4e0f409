import numpy as np
import pytest

from sumtk.text.finishing.writer import Writer
from sumtk.text.numerals import NUMERAL
from sumtk.text.pipeline import Pipeline

# Each in a second spelling of the same shape.
NUMERALS = [
    ("18:34", "21:07"),
    ("26/11/2029", "13/10/2031"),
    ("2029-11-26", "2031-10-13"),
    ("26. 11. 2029", "13. 10. 2031"),
    ("18h34", "21h07"),
    ("18 h 34", "21 h 07"),
    ("10–15", "20–35"),
    ("1’250’300", "7’410’900"),
    ("1 250 300", "7 410 900"),
    ("12\u202f500", "34\u202f700"),
    ("٣٫٥", "٧٫٢"),
    ("१८:३४", "२१:०७"),
    ("3万5000", "7万2100"),
    ("8 1/2", "5 3/4"),
]


@pytest.mark.parametrize("numeral", [*(first for first, _ in NUMERALS), "3½", ".5", "10 000", "１８：３４", "1e6"])
def test_one_numeral(numeral):
    assert NUMERAL.findall(f"at {numeral}, or ({numeral}).") == [numeral] * 2


@pytest.mark.parametrize(
    "text",
    [
        "in 2019 300 left",
        "on July 6 100 mln",
        "3, 400",
        "1920x1080",
        "ended in 2019. 30 left",
        "2019，300人",
        "5 100 $20 bills",
    ],
)
def test_numbers_that_stand_side_by_side_stay_apart(text):
    assert all(number.isdecimal() for number in NUMERAL.findall(text))


@pytest.mark.parametrize("tokenizer", ["moses", "ptb", "char"])
def test_a_numeral_comes_whole_whatever_the_attention(either, write, tokenizer):
    pipeline = either(tokenizer=tokenizer)
    for seed, (first, second) in enumerate(NUMERALS):
        text = f"It was {first} or {second} when 47 of 2018 left."
        assert write(pipeline, text, f"at {first}", seed).lower() in (f"at {first}", f"at {second}")


@pytest.mark.parametrize(
    ("tokenizer", "first", "second"),
    [
        ("char", "2029年11月26日", "2031年10月13日"),
        ("moses", "2029년 11월 26일", "2031년 10월 13일"),
        ("moses", "26 mai 2029", "13 mai 2031"),
        ("moses", "26 de mayo de 2029", "13 de mayo de 2031"),
        ("moses", "12 500", "34 700"),
        ("none", "18 : 34", "21 : 07"),
    ],
)
def test_the_parts_of_a_date_come_from_one_date(either, write, tokenizer, first, second):
    pipeline = either(tokenizer=tokenizer)
    for seed in range(8):
        assert write(pipeline, f"47 ( {first} ) ; ( {second} )", first, seed) in (first, second)


def test_a_day_stays_with_its_month(either, write):
    for seed in range(8):
        assert write(either(), "Shut on 13 March, open on 26 May.", "Open 26 May", seed) == "Open 26 May"


@pytest.mark.parametrize(
    ("text", "summary", "expected"),
    [
        ("18 men and 34 women left.", "Back at 18:34 today", "Back at today"),
        ("26 men, 11 women, in 2029.", "Back 26/11/2029", "Back"),
        ("It left on 26/11/2029.", "Back on 11/26", "Back on 26/11/2029"),
        ("The 1986/87 crop fell.", "Crop of 1986 down", "Crop of 1986/87 down"),
        ("In 2019, 30 left.", "Year 2019: 30 gone", "Year 2019: 30 gone"),
    ],
)
def test_an_old_model_assembles_no_date_or_time(old, write, text, summary, expected):
    assert write(old(), text, summary) == expected


def test_numbers_never_run_together(either):
    pipeline = either(tokenizer="char")
    source = pipeline.encode("3人和45人")
    for joint in ([], ["-"], ["."]):
        assert NUMERAL.findall(Writer(pipeline).line(["#", *joint, "##"], source, None)) == ["3", "45"]


def test_a_numeral_stays_whole_at_the_length_limit_and_in_place_of_an_unknown_word(old):
    pipeline = old()
    source = pipeline.encode("Back at 18:34")
    assert Writer(pipeline).line(["##"], source.cut(3), None) == "18:34"
    assert Writer(pipeline).line(["<unk>"], source, np.array([[0, 0, 0, 0, 1.0]])) == "18:34"


def test_spaces_group_thousands_where_the_training_text_shows_it(learn, write):
    text = "Il y a 12 500 places."
    assert write(learn([(text, "Places")] * 5), text, "Soit 500 places") == "Soit 12 500 places"
    assert write(learn([("It has 12,500 seats.", "Seats")] * 5), "On July 6 100 left.", "100 gone") == "100 gone"


@pytest.mark.parametrize(
    ("language", "text", "summary"),
    [
        ("ko", "사고로 35명이 다쳤다.", "35명 부상"),
        ("en", "사고로 35명이 다쳤다.", "35명"),
        ("tr", "Köprü 2019 yılında açıldı.", "Köprü 2019'da açıldı"),
        ("hu", "A híd 2019-ben nyílt.", "Híd 2019-től"),
        ("he", "הגשר נפתח בשנת 2019.", "נפתח ב-2019"),
        ("id", "Sudah 25 tahun.", "Ulang tahun ke-25"),
        ("en", "It has run for 25 years.", "A 25-year run"),
        ("en", "It has run for 22 years.", "Its 22nd year"),
    ],
)
def test_a_number_may_take_another_suffix_or_particle(either, write, language, text, summary):
    pipeline = either(language=language)
    numbers = [token for token in pipeline.encode(summary).tokens if "#" in token]
    assert Writer(pipeline).barred_numbers(numbers, pipeline.encode(text)) == []
    assert write(pipeline, text, summary) == summary


def test_what_stays_barred(write):
    pipeline = Pipeline(casing="the COVID")
    source = pipeline.encode("At 18:34, 7 of the G-5 had 1,250 cases.")
    barred = ["##", "##th", "###", "#/#", "b-#", "covid-#", "#st"]
    assert Writer(pipeline).barred_numbers([*barred, "##:##", "#th", "g-#", "#,###-odd"], source) == barred
    assert write(pipeline, "It is 21 years old.", "Its 25th year") == "Its 21st year"


def test_a_trained_model_writes_whole_dates_and_suffixed_numbers(sumtk, learn, tmp_path):
    text = "It was {} on {} when the ferry of {} years came back."
    learn([(text.format("18:34", "26/11/2029", 25), "Ferry back on 26/11/2029 at 18:34 in 25-year run")] * 8)
    sumtk("binarize")
    sizes = "--embed-dim", 16, "--hidden-dim", 16, "--dropout", 0, "--lr", 0.03, "--warmup-updates", 1
    sumtk("train", "--arch", "pointer_generator", "--preset", "small", *sizes, "--max-update", 50)
    (tmp_path / "input").write_text(text.format("21:07", "13/10/2031", 40) + "\n")
    found = sumtk("generate", "checkpoints/last", "--input", "input").out
    assert found == "Ferry back on 13/10/2031 at 21:07 in 40-year run\n"
