import hashlib
import sys
import zlib

import pypdfium2
import pytest
from made import SCAN, box, pdf, raised, text

from sumtk import SumtkError
from sumtk.documents.document import Place
from sumtk.documents.filetypes.pdf import MAX_PAGES

TOWNS = ["Ash", "Birch", "Cedar", "Elm"]
LEFT = [
    "The council met on Monday to decide",
    "whether the old bridge should close,",
    "and after a long debate it voted that",
]
RIGHT = [
    "the bridge would stay open until May,",
    "when the new crossing is expected to",
    "carry all of the traffic into the town.",
]
STORY = " ".join(LEFT + RIGHT)


def test_what_runs_from_page_to_page_is_dropped(blocks):
    pages = [
        text("Annual review", y=40)
        + text(f"Part {town}", y=40, x=480)
        + text(f"The town of {town} grew.")
        + text(f"Acme Ltd, page {number} of 14", y=760, size=8)
        + text("Received 3 May", y=500, x=20, turn="0 1 -1 0")
        + text("DRAFT", y=500, x=200, size=60, turn=".7 .7 -.7 .7")
        + text("Internal", y=400, x=560, size=7)
        for number, town in enumerate(TOWNS, 11)
    ]
    assert blocks("a.pdf", pdf(*pages)) == [("prose", f"The town of {town} grew.") for town in TOWNS]


def test_one_page_loses_its_number_and_what_it_calls_an_artifact(read):
    page = f"/Artifact BMC {text('Acme Ltd', y=40)} EMC " + text("It rained.") + text("- 7 -", y=760, x=300)
    assert read("a.pdf", pdf(page)).text == "It rained."


def test_text_that_only_resembles_itself_is_kept(read):
    lines = [f"In week {number} the shop sold more bread than it baked." for number in range(1, 5)]
    pages = [text(f"Chapter {at}", y=70, size=16) + text(line, y=100) for at, line in enumerate(lines, 1)]
    assert read("a.pdf", pdf(*pages)).prose().text.split("\n\n") == lines
    assert read("a.pdf", pdf(*[text("Dear all,", y=60) + text(LEFT + RIGHT)] * 3)).text.count("Dear all,") == 3


def test_a_sentence_crosses_a_page_past_its_footnote_and_knows_both_pages(read):
    first = text([*LEFT[:2], "and after a long debate it was de-"]) + text("1 Not all agreed.", y=720, size=8)
    document = read("a.pdf", pdf(first + text("1", y=760), text(["cided that", *RIGHT]) + text("2", y=760)))
    prose = document.prose()
    assert prose.text == STORY.replace("voted", "was decided")
    assert [block.kind for block in document.blocks] == ["prose", "note"]

    def place(words):
        return prose.place(prose.text.index(words), prose.text.index(words) + len(words))

    assert [place("council"), place("decided"), place("May")] == [Place(1, 1), Place(1, 2), Place(2, 2)]


@pytest.mark.parametrize(
    "columns",
    [
        text(LEFT) + text(RIGHT, x=320),
        "".join(text(LEFT[at], 150 + 12 * at) + text(RIGHT[at], 150 + 12 * at, x=320) for at in range(3)),
    ],
    ids=["column by column", "line by line"],
)
def test_columns_are_read_in_order_under_a_title_that_is_drawn_last(blocks, columns):
    page = columns + text("The bridge stays", y=110, size=16)
    assert blocks("a.pdf", pdf(page)) == [("heading", "The bridge stays"), ("prose", STORY)]


def test_a_page_that_lies_on_its_side(read):
    page = text(LEFT + RIGHT, y=700, x=100, turn="0 1 -1 0")
    assert read("a.pdf", pdf(page, page_keys="/Rotate 90")).text == STORY


def test_kinds_of_block(blocks):
    rows = [("Year", "Cars", "Vans"), ("2020", "15", "3")]
    page = (
        text("Contents", y=100, font="bold")
        + text("Findings . . . . . . . . 1", y=120)
        + text("Findings", y=150, font="bold")
        + text(LEFT + RIGHT, y=170)
        + text(["\u2022 Repair the deck", "\u2022 Paint the rails"], y=260)
        + "".join(text(cell, 300 + 12 * y, 72 + 90 * x) for y, row in enumerate(rows) for x, cell in enumerate(row))
        + text("Table 1: Traffic.", y=340)
        + text("References", y=380, font="bold")
        + text("Ash, B. 2019. Bridges. Elm Press.", y=400)
    )
    assert blocks("a.pdf", pdf(page)) == [
        ("heading", "Contents"), ("contents", "Findings . . . . . . . . 1"), ("heading", "Findings"), ("prose", STORY),
        ("item", "Repair the deck"), ("item", "Paint the rails"), ("table", "Year | Cars | Vans"),
        ("table", "2020 | 15 | 3"), ("caption", "Table 1: Traffic."), ("heading", "References"),
        ("reference", "Ash, B. 2019. Bridges. Elm Press."),
    ]  # fmt: skip


def justified(lines, width):
    """All lines but the last are stretched to `width`, by their spaces."""
    page = ""
    for at, line in enumerate(lines):
        with pypdfium2.PdfDocument(pdf(text(line))) as alone:
            natural = alone[0].get_textpage().get_charbox(len(line) - 1, loose=True)[2] - 72
        stretch = (width - natural) / line.count(" ") if at < len(lines) - 1 else 0
        page += f"{stretch:.3f} Tw {text(line, y=150 + 12 * at)}"
    return page + "0 Tw "


@pytest.mark.parametrize("loose", ["Monday, after all of it", "Northern Ireland", "12 15 18 in 2019 2020 and 2021"])
@pytest.mark.parametrize("at", [0, 2])
def test_a_loosely_justified_line_stays_in_its_sentence(blocks, loose, at):
    lines = [*LEFT[:at], loose, *RIGHT]
    assert blocks("a.pdf", pdf(justified(lines, 175))) == [("prose", " ".join(lines))]


def test_a_table_as_wide_as_the_justified_text_is_still_a_table(blocks):
    rows = text("Motorcycles", y=240) + text("15", y=240, x=236)
    page = justified(LEFT + RIGHT, 175) + rows
    assert blocks("a.pdf", pdf(page)) == [("prose", STORY), ("table", "Motorcycles | 15")]


def test_short_lists_with_drawn_bullets_or_numbers_are_items(blocks, read):
    bulleted = ["Close the Leeds office", "Hire two pilots", "sell the old crane"]
    numbered = ["1. Dredge the channel", "2. Build the wall"]
    dots = "".join(box(80, 239 + 12 * at, 3, 3) for at in range(3))
    page = text(LEFT + RIGHT) + dots + text(bulleted, y=240, x=90) + text(numbered, y=300, x=80)
    assert blocks("a.pdf", pdf(page)) == [("prose", STORY), *(("item", each) for each in bulleted + numbered)]
    assert read("a.pdf", pdf(page)).prose().text.endswith("crane.\n\n1) Dredge the channel.\n\n2) Build the wall.")


def test_rules_part_cells_that_stand_close_but_a_frame_makes_no_table(blocks):
    rows = [("Port", "Note"), ("Aber", "Closed in May")]
    cells = "".join(text(cell, 250 + 16 * y, 72 + 28 * x) for y, row in enumerate(rows) for x, cell in enumerate(row))
    page = text(LEFT + RIGHT) + box(68, 270, 0.5, 135) + box(260, 270, 0.5, 135) + cells + box(96, 270, 0.5, 32)
    assert blocks("a.pdf", pdf(page)) == [("prose", STORY), ("table", "Port | Note"), ("table", "Aber | Closed in May")]


def test_a_paragraph_in_small_print_under_a_table_is_prose(blocks):
    row = text("Motorcycles", y=240, size=9) + text("15", y=240, x=200, size=9)
    page = text(LEFT + RIGHT) + row + text(["Nobody had counted the vans", *RIGHT[1:]], y=260, size=9)
    assert [kind for kind, _ in blocks("a.pdf", pdf(page))] == ["prose", "table", "prose"]


def test_an_exponent_stays_raised_and_a_footnotes_mark_goes(read):
    page = text([raised("It makes one error in 10", "9", " steps,"), raised("or so they say.", "12", "")])
    assert read("a.pdf", pdf(page)).text == "It makes one error in 10⁹ steps, or so they say."


def test_numbered_lines_lose_their_numbers(read):
    lines = (LEFT + RIGHT) * 2
    page = "".join(text(str(at + 1), 150 + 24 * at, 40) + text(line, 150 + 24 * at) for at, line in enumerate(lines))
    assert read("a.pdf", pdf(page)).text.split() == STORY.split() * 2


def test_scanned_pages_are_named_and_blank_ones_are_not(read):
    document = read("a.pdf", pdf(text(LEFT + RIGHT), SCAN, SCAN + text("3", y=760), "", SCAN))
    assert document.text == STORY and "pages 2-3, 5 were not read" in document.warnings[0]


LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >> /ID [<00> <00>]"
REFUSED = {
    "no text to read.*OCR": pdf(SCAN, SCAN + text("Scanned by Acme", y=400)),
    "locked.*SUMTK_PDF_PASSWORD": pdf(text("Secret."), trailer=LOCK),
    "damaged.*again": pdf(text("Cut short."))[:200],
    "5,001 pages, over the limit": pdf(*[""] * (MAX_PAGES + 1)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(read, message):
    with pytest.raises(SumtkError, match=message):
        read("a.pdf", REFUSED[message])


def rc4(key, data):
    state = list(range(256))
    j = 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    j = 0
    for i, byte in enumerate(data, 1):
        j = (j + state[i % 256]) % 256
        state[i % 256], state[j] = state[j], state[i % 256]
        yield byte ^ state[(state[i % 256] + state[j]) % 256]


def locked(page, password):
    """One page under the standard security handler, revision 2."""
    padding = bytes.fromhex("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a")
    key = hashlib.md5((password + padding)[:32] + b"\x11" * 32 + b"\xfc\xff\xff\xff" + b"\0").digest()[:5]
    stream = rc4(hashlib.md5(key + b"\4\0\0\0\0").digest()[:10], zlib.compress(page.encode()))
    return pdf(bytes(stream), trailer=LOCK.replace("2" * 64, bytes(rc4(key, padding)).hex()))


def test_the_password_is_tried_only_where_one_is_needed(read, monkeypatch):
    monkeypatch.setenv("SUMTK_PDF_PASSWORD", "sesame")
    for password in (b"", b"sesame"):
        assert read("a.pdf", locked(text("It rained."), password)).text == "It rained."
    with pytest.raises(SumtkError, match="the password in SUMTK_PDF_PASSWORD does not open it"):
        read("a.pdf", locked(text("It rained."), b"other"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_page_that_unpacks_past_the_cap_on_memory_is_refused_and_the_next_file_is_read(read):
    packer = zlib.compressobj()
    start, more = (packer.compress(b" " * 10**7) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    with pytest.raises(SumtkError, match="over the limit of 1 GB"):
        read("a.pdf", pdf(start + more * 150))
    assert read("b.pdf", pdf(text("Fine."))).text == "Fine."
