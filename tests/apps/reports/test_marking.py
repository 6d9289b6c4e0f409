import pytest

from sumtk.apps.reports.marking import Marker


@pytest.mark.parametrize(
    ("summary", "source", "marked"),
    [
        ("paid $2.5m", "paid $2.5 million", []),
        ("paid $2.5 Million", "paid 2.5 mln dlrs", []),
        ("paid $2.5m", "paid $2.5 billion", [("number", "$2.5m")]),
        ("İ paid $3.5m", "İ paid $2.5 million", [("number", "$3.5m")]),
        ("paid $5", "paid €5", [("number", "$5")]),
        ("at -7", "at 7", [("number", "-7")]),
        ("at 7", "at −7", [("number", "7")]),
        ("at −7 and 3.5", "at -7 and +3.5%", []),
        ("ran 2.5km", "ran 2.5 km", []),
        ("ran 2.5mi", "ran 2.5km", [("word", "mi")]),
        ("1200 jobs on the A40 in 10-15 days", "1,200 jobs on the A40 in 10–15 days", []),
    ],
)
def test_amounts_are_marked_whole_and_with_their_sign(summary, source, marked):
    pieces = Marker(source, "en").pieces(summary)
    assert [piece for piece in pieces if isinstance(piece, tuple)] == marked
    assert "".join(piece if isinstance(piece, str) else piece[1] for piece in pieces) == summary
