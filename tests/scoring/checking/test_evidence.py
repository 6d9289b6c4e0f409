import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumtk.scoring.checking.evidence import MOST, Index
from sumtk.scoring.checking.language import language_of
from sumtk.scoring.checking.sentences import parts_of, sentences_in
from sumtk.scoring.checking.source import as_document

FILLER = "\n\n".join(f"Item {number} of the agenda was put off." for number in range(100))


def find(text, sentence, near=None):
    found = Index(as_document(text), "en").find(sentence, near)
    return found.premise, [text[start:end] for start, end in found.spans]


def test_facts_from_far_apart_are_brought_together_in_order():
    text = f"The ferry sank in a gale.\n\n{FILLER}\n\nThe captain was charged with neglect of duty."
    premise, shown = find(text, "The captain of the ferry that sank was charged with neglect of duty.")
    assert shown == ["The captain was charged with neglect of duty.", "The ferry sank in a gale."]
    assert premise.index("ferry") < premise.index("captain") and len(premise) < 200


def test_a_pronoun_comes_with_the_sentence_before():
    premise, _ = find(f"{FILLER}\n\nOkafor chairs the board. She resigned in May.", "The chief resigned in May.")
    assert premise.endswith("Okafor chairs the board. She resigned in May.")


def test_a_turn_comes_with_its_speaker_and_its_answer():
    talk = "Ann: We are late. Nothing else.\nTom: Yes, we are.\n" * 60
    text = f"{talk}Tom: Well. That is so. I will phone the printer.\nAnn: No, do not."
    premise, shown = find(text, "Someone will phone the printer.")
    assert premise == "Tom: That is so. I will phone the printer. Ann: No, do not."
    assert shown == ["I will phone the printer."]


def test_a_row_comes_with_its_header():
    text = f"{FILLER}\n\n| Port | Tonnes |\n|---|---|\n| Hull | 12 |\n| Leith | 34 |\n| Cork | 56 |"
    premise, shown = find(text, "Cork had 56.")
    assert premise == "| Port | Tonnes | | Cork | 56 |" and shown == ["| Cork | 56 |"]


def test_a_short_source_is_read_whole():
    assert find("Ann came.\nShe left.", "Nobody spoke.") == ("Ann came. She left.", [])


def test_a_hint_decides_between_like_passages():
    text = f"The vote passed easily.\n\n{FILLER}\n\nThe vote passed narrowly."
    assert find(text, "The vote passed.")[1][0] == "The vote passed easily."
    assert find(text, "The vote passed.", (len(text) - 30, len(text)))[1][0] == "The vote passed narrowly."


@pytest.mark.parametrize("text", [FILLER * 20, "item agenda " * 5000, "议程" * 5000])
def test_evidence_is_bounded_whatever_the_source(text):
    premise, _ = find(text, "Item " + " ".join(map(str, range(100))) + " of the agenda, 议程.")
    assert 0 < len(premise) < 1.1 * MOST


@pytest.mark.parametrize(
    ("sentence", "is_copy"),
    [
        ("the dam , they say , is not safe .", True),
        ("Tom: It leaks.", True),
        ("It leaks.", False),
        ("I will go.", False),
        ("The dam is safe.", False),
        ("Sales rose.", False),
        ("Is it true.", False),
        ("It was 5 degrees.", False),
    ],
)
def test_only_a_whole_sentence_is_a_copy(sentence, is_copy):
    text = (
        "The dam, they say, is not safe. Nobody said the dam is safe. Sales rose? Is it true? It was -5 degrees.\n"
        "Tom: It leaks. I will go.\nAnn: No.\nTom: Yes."
    )
    assert bool(Index(as_document(text), "en").copied(sentence)) == is_copy


@given(
    st.lists(st.sampled_from(["Ann: ", "Tom: ", "It rains", ". ", "\n", "\r\n", "\x85", "- ", "| ", "===", "<t>", " "]))
)
def test_any_text_can_be_indexed_and_no_word_is_lost(pieces):
    text = "".join(pieces)
    assert find(text, "It rains.")[0].count("rains") == text.count("rains")


@pytest.mark.parametrize(
    ("summary", "sentences"),
    [
        ("", []),
        (
            "- **Cost:** it rose [p. 4].\n- It fell [12:05]. It held [a.pdf, ¶ 3] [2]",
            ["Cost: it rose.", "It fell.", "It held"],
        ),
        ("1. It rose [turn 2].\n2. It fell (p. 3).", ["It rose.", "It fell."]),
        ("It rose when\nAnn came. It fell\nlater.", ["It rose when Ann came.", "It fell later."]),
        ("Ann came\r\nTom left", ["Ann came", "Tom left"]),
        ("• Ann came. So?\n• Tom left", ["Ann came.", "So?", "Tom left"]),
        ("<t> ann came </t> <t> tom left . </t>", ["ann came", "tom left ."]),
        ("He said [the mayor] lied.", ["He said [the mayor] lied."]),
    ],
)
def test_a_summary_is_split_as_a_reader_would(summary, sentences):
    assert [each.text for each in sentences_in(summary)] == sentences


def test_a_heading_is_a_label_unless_it_states_something():
    summary = "Here is a summary in 50 words:\n# Key points\n## Profit up 80%\nThe board chose three new sites:\n- Hull"
    assert [each.text for each in sentences_in(summary) if each.is_label] == [
        "Here is a summary in 50 words:",
        "Key points",
    ]
    assert sentences_in("| Port | Tonnes |\n|---|---|\n| Hull | 12 |") == [
        ("Port | Tonnes", True),
        ("Hull | 12", False),
    ]
    assert not sentences_in("# Mayor resigns")[0].is_label


@pytest.mark.parametrize(
    "line",
    [
        "In summary, Ban Ki-moon sold 400 nuclear weapons to the council for these reasons:",
        "Here is why the mayor was arrested:",
        "## Summary: council lost $9m in 2021",
        "# Mayor arrested",
        "| Mayor arrested for fraud | Yes |\n|---|---|\n",
        "Note: the mayor was arrested.",
    ],
)
def test_a_claim_cannot_hide_as_a_label(line):
    assert [each.is_label for each in sentences_in(f"{line}\n- It rained.")] == [False, False]


@pytest.mark.parametrize("lead", ["Staff must never:", "Forbidden\n=========\n"])
def test_an_item_is_read_with_what_introduces_its_list(lead):
    text = f"{FILLER}\n\n{lead}\n- Smoke.\n- Run.\n- Share passwords with suppliers.\n\nLogs are kept."
    index = Index(as_document(text), "en")
    assert not index.copied("Share passwords with suppliers.") and index.copied("Logs are kept.")
    assert index.find("Share passwords with suppliers.").premise.startswith(lead.split("\n")[0])


@given(st.text("ab ,", max_size=60), st.integers(1, 20))
def test_parts_are_short_and_lose_nothing(sentence, longest):
    parts = parts_of(sentence, longest)
    assert "".join(parts).replace(" ", "") == sentence.replace(" ", "")
    assert all(len(part) <= longest for part in parts)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Ann buys butter.", "en"),
        ("Kiradech Aphibarnrat beat Jaco van Zyl.", "en"),
        ("João Gonçalves left São Paulo on Monday.", "en"),
        ("dollar falls against yen in tokyo", "en"),
        ("12.5%", "en"),
        ("Le conseil a approuvé le budget mardi.", "fr"),
        ("Der Rat hat den Haushalt beschlossen, obwohl viele nicht zufrieden waren.", "de"),
        ("El consejo aprobó el presupuesto el martes.", "es"),
        ("委员会周二批准了预算。", "zh"),
    ],
)
def test_the_language(text, language):
    assert language_of(text) == language
