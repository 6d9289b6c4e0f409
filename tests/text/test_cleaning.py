import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from sumtk.text.cleaning import clean, clean_keeping_spaces


@given(st.text("\u0301\u0323\u0344\u0f73\u0f71\u0e48\u093e\u09c7\u09be≮\u0338", min_size=30, max_size=60))
def test_long_runs_of_marks_are_composed_as_unicode_says(marks):
    assert clean(f"é{marks}a") == unicodedata.normalize("NFC", f"é{marks}a")


def test_only_a_lone_special_space_is_kept():
    assert clean_keeping_spaces("\xa090\xa0€ \u202f!\té\u2028b\n") == "90\xa0€ ! é b"
