import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sumtk.text.bpe import learn_codes
from sumtk.text.finishing.writer import Writer
from sumtk.text.pipeline import Pipeline

WORDS = [
    *["ห้องสมุดริมน้ำเปิดแล้ววันนี้", "ọ̀rọ̀", "विश्वविद्यालयों", "မြန်မာ", "ភាសាខ្មែរ", "서울에서", "می\u200cخواهم"],
    *["ශ්\u200dරී", "col·legi", 'צה"ל', "за́мок", "👩\u200d👩\u200d👧", "🇳🇬"],
]
TEXTS = [
    "Un casque à 90 € vendu : un « record » net",
    "Un casque à 90\xa0€ vendu\u202f: l’«\u202fexploit\u202f» !",
    "Plan „zu groß“, sagt »Die Zeit«",
    "Japan’s “big” plan—and ‘more’",
    "¿Qué pasa? ¡Nada!",
    "नया पुस्तकालय खुला। लोग खुश।",
    "هل فتحت المكتبة؟ نعم، اليوم.",
    "ቤተ መጻሕፍት ተከፈተ። ሰዎች ደስ አላቸው።",
    "ห้องสมุดริมน้ำ เปิดแล้ว 25 วัน",
    "도서관이 오늘 문을 열었다.",
    "新款 iPhone 售价 51 元。「好」",
    "Ọ̀rọ̀ àgbà ṣẹ́ lónìí",
    "П'ять м'ячів у Києві",
]
PARTS = [*" \xa0\u202f.,:/-–—'\"‘’“”„«»()#%€$&<>▁_।。½h0५", " ", "12", "345", "n't", "@@", "``", "-lrb-", *WORDS]
VISIBLE = st.characters(exclude_categories=["Cc", "Cs", "Z"], exclude_characters="\xad\u200b\ufeff")
ANY_TEXT = st.lists(st.sampled_from(PARTS) | st.text(VISIBLE, max_size=3), max_size=16).map("".join)


@pytest.mark.parametrize("tokenizer", ["moses", "ptb"])
def test_no_word_is_split_inside_itself(tokenizer):
    words = [word for word in WORDS if tokenizer == "moses" or '"' not in word]
    assert Pipeline(tokenizer=tokenizer).encode(", ".join(words)).tokens[::2] == words


def test_an_apostrophe_stays_in_its_word_where_moses_has_no_rule_for_it():
    assert Pipeline(language="uk").encode("П’ять 'так'").tokens == ["п'ять", "'", "так", "'"]


def test_a_character_keeps_its_marks():
    assert Pipeline(tokenizer="char").encode("น้ำ ọ̀r🇳🇬").tokens == ["น้ำ", "▁", "ọ̀", "r", "🇳🇬"]


@pytest.mark.parametrize("tokenizer", ["moses", "ptb", "char"])
def test_copied_text_comes_back_as_written(either, write, tokenizer):
    pipeline = either(tokenizer=tokenizer)
    assert [write(pipeline, f"{text} (AP)", text) for text in TEXTS] == TEXTS


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"format": 1},
        {"language": "de", "mask_digits": False},
        {"tokenizer": "ptb", "codes": learn_codes({"n't": 9, "ọ̀rọ̀": 9, "a@@": 9}, 9)},
        {"tokenizer": "char"},
        {"tokenizer": "char", "format": 1},
        {"tokenizer": "verbatim", "mask_digits": False},
    ],
    ids=lambda options: "-".join(str(value)[:8] for value in options.values()),
)
@settings(max_examples=100)
@given(text=ANY_TEXT)
def test_any_text_in_any_script_comes_back_as_written(write, options, text):
    pipeline = Pipeline(lowercase=False, **options)
    # Accents are composed, and a run of spaces is one. Verbatim tokens know only the plain space.
    text = unicodedata.normalize("NFC", text).strip()
    if pipeline.verbatim or any(pair.isspace() for pair in map(str.__add__, text, text[1:])):
        text = " ".join(text.split())
    assert write(pipeline, text, text) == text


@given(text=ANY_TEXT)
def test_lowercasing_changes_nothing_but_case(write, text):
    text = " ".join(unicodedata.normalize("NFC", text).split())
    found = write(Pipeline(), text, text)
    assert unicodedata.normalize("NFD", found.upper()) == unicodedata.normalize("NFD", text.upper())


@pytest.mark.parametrize("summary", [*TEXTS[:5], "Plan „za duży”, 5 % mniej", "Han sa ”nej” i dag"])
def test_punctuation_that_the_input_lacks_is_written_as_in_the_training_summaries(learn, write, summary):
    pipeline = learn([("Plain words, 90 and 5", summary)] * 2)
    assert write(pipeline, "Plain words, 90 and 5", summary).lower() == summary.lower()


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("Il dit : « oui », pour 90 € net.", "Casque : un « record » à 90 € vendu"),
        ("Er nennt es „teuer“ und geht.", "Plan „zu groß“ gewesen"),
        ("It is “over”, Japan’s chief said.", "Peru’s “big” plan"),
        ("कुछ नहीं", "नया पुस्तकालय खुला। लोग खुश।"),
        ("لا شيء", "هل فتحت؟ نعم، اليوم"),
        ("Nichts, 90 mal", "Plan „zu groß“ für 90 € gekauft"),
        ("없음", "ห้องสมุดริมน้ำ"),
    ],
)
def test_without_training_habits_the_input_and_unicode_decide(either, write, text, summary):
    assert write(either(), text, summary) == summary


def test_one_slip_in_the_input_is_no_habit(either, write):
    text = "ATHENS : Acme Plc<ACM> left,it said."
    assert write(either(), text, "Games: Acme <ACM> gone, sadly") == "Games: Acme <ACM> gone, sadly"


def test_a_quote_that_closes_in_the_input_may_open_in_the_summary(write):
    assert write(Pipeline(), 'It was "bad" news.', 'Big "news" today') == 'Big "news" today'


def test_a_mark_with_no_letter_is_left_out(old):
    pipeline = old()
    assert Writer(pipeline).line(["\u0300", "rọ", "\u0300"], pipeline.encode("ọ̀rọ̀"), None) == "Rọ̀"


@pytest.mark.parametrize(
    ("text", "output", "expected"),
    [
        ("वह आया। सब खुश।", "<t> वह आया । </t> <t> सब खुश </t>", "वह आया। सब खुश।"),
        ("Er kam.", '<t> er sagt „ ja . " </t> <t> gut </t>', "Er sagt „ja.“ Gut."),
        ("Նա եկավ։", "նա եկավ ։ լավ է", "Նա եկավ։ Լավ է"),
        ("เปิด วัน", "<t> เปิด </t> <t> วัน </t>", "เปิด วัน"),
    ],
)
def test_sentences_end_as_their_script_ends_them(text, output, expected):
    pipeline = Pipeline()
    assert Writer(pipeline).line(output.split(), pipeline.encode(text), None) == expected


@pytest.mark.parametrize(
    "text",
    ["A-" * 10_000 + "A", "A." * 10_000, "1:" * 10_000 + "1", "DOT" * 30_000],
    ids=["hyphens", "stops", "colons", "capitals"],
)
def test_a_very_long_word_is_copied(write, text):
    """At these sizes, work that grows with the square of the length takes many minutes."""
    assert write(Pipeline(), text, text) == text


def test_a_letter_with_very_many_marks_is_one_token_in_canonical_order():
    assert Pipeline().encode("q" + "\u0301\u0323" * 50_000).tokens == ["q" + "\u0323" * 50_000 + "\u0301" * 50_000]
