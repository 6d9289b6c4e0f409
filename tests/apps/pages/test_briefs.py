"""The reading view, as `summarize --output x.html` saves it."""

from dataclasses import replace

import pytest

from sumtk.apps.pages.briefs import briefs_page
from sumtk.documents.document import Document, Mark, Part, Place
from sumtk.documents.reading import text_document
from sumtk.scoring.checking.verdicts import Evidence, Verdict
from sumtk.summarizing.briefs.brief import Brief

expect = pytest.importorskip("playwright.sync_api").expect
HOSTILE = "</script></noscript><img src=x onerror=alert(1)> &amp; <!--"


def citing(document, *passages, verdict="supported", text=None):
    starts = [document.text.index(passage) for passage in passages]
    evidence = [Evidence.of(document, at, at + len(passage)) for at, passage in zip(starts, passages, strict=True)]
    return Verdict(text or passages[0], 0.5, verdict, tuple(evidence))


@pytest.fixture
def show(visit, tmp_path):
    def open_page(*briefs, **size):
        (tmp_path / "brief.html").write_text(briefs_page(briefs), "utf-8")
        return visit(tmp_path / "brief.html", **size)

    return open_page


@pytest.fixture(scope="module")
def long_brief():
    """Of 300 pages. JavaScript counts each of its emoji as two."""
    filler = "Nothing 🙂 happened on that day, or on the day after it. " * 10
    parts = [
        Part(f"{filler}Fact {page}.{at} holds.", "prose", None, [Mark(0, Place(page))])
        for page in range(1, 301)
        for at in range(5)
    ]
    document = Document.of("long.pdf", parts)
    places = [("150.2", "7.0"), ("300.4",), ("1.0",)]
    sentences = [citing(document, *(f"Fact {each} holds." for each in own)) for own in places]
    return Brief(document.id, (document,), tuple(sentences))


def test_the_keyboard_brings_each_passage_into_view(show, long_brief):
    page = show(long_brief)
    current = page.locator("mark.current")
    for keys, fact in [
        ("Tab Tab Enter", "150.2"),
        ("Tab Tab Enter", "7.0"),
        ("Tab Space", "300.4"),
        ("ArrowDown", "1.0"),
    ]:
        for key in keys.split():
            page.keyboard.press(key)
        expect(current).to_have_text(f"Fact {fact} holds.")
        expect(current).to_be_in_viewport()
        expect(page.locator(".chosen")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator("mark")).to_have_count(0)
    assert page.locator("#pages p").all_text_contents() == long_brief.documents[0].text.split("\n\n")
    assert page.locator(".place").count() == 300


def test_on_a_phone_the_evidence_opens_in_place_and_leads_to_the_document_and_back(show, long_brief):
    page = show(long_brief, width=390, height=700)
    page.locator(".sentence").first.click()
    passage = page.get_by_role("button", name="p. 7 Fact 7.0 holds.")
    expect(passage).to_be_in_viewport()
    passage.click()
    expect(page.locator("mark.current")).to_be_in_viewport()
    page.get_by_text("Back to the sentence").click()
    expect(page.locator(".sentence").first).to_be_focused()
    expect(page.locator(".sentence").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_verdicts_differ_without_colour_and_when_copied(show):
    document = text_document("One.\n\nTwo.\n\nThree.\n\nFour.", "a.txt")
    kinds = {"One.": "supported", "Two.": "quoted", "Three.": "unsupported", "Four.": "unchecked"}
    page = show(Brief("a.txt", (document,), tuple(citing(document, text, verdict=kinds[text]) for text in kinds)))
    assert page.locator(".label").all_text_contents() == ["Quoted", "Not supported", "Not checked"]
    assert len({sign.get_attribute("d") for sign in page.locator(".sign path").all()}) == 4

    page.evaluate("() => { navigator.clipboard.writeText = async text => { window.copied = text; }; }")
    page.get_by_text("Copy with citations").click()
    copied = "One. [¶ 1]\n“Two.” [¶ 2]\nThree. [not supported]\nFour. [not checked]"
    assert page.evaluate("window.copied") == copied

    page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(); }")  # as it is over plain http
    page.locator(".brief header button").click()
    expect(page.get_by_label("The text to copy")).to_have_value(copied)


def test_several_briefs_and_a_digest_show_the_right_document_and_text_stays_text(show):
    first = text_document(f"{HOSTILE}\n\nIt rained.", HOSTILE)
    second = Document.of("talk.vtt", [Part("Ann: We agree.", "turn", "Ann", [Mark(0, Place(time=725))])])
    agreed = citing(second, "We agree.", text=HOSTILE)
    agreed = replace(agreed, evidence=(replace(agreed.evidence[0], document=second.id),))
    page = show(
        Brief("bad.pdf", (), error="bad.pdf is damaged."),
        Brief(HOSTILE, (first,), (citing(first, "> &amp; <!--\n\nIt"),), notes=(HOSTILE,)),
        Brief("digest", (first, second), (agreed,)),
    )
    assert page.locator(".notice").all_text_contents() == ["bad.pdf is damaged.", HOSTILE]
    assert page.locator(".sentences h3").all_text_contents() == ["talk.vtt"]
    page.locator(".sentence").last.click()
    assert page.inner_text("#document-name") == "talk.vtt" and page.inner_text("mark") == "We agree."
    assert page.locator(".sentence").last.inner_text() == f"{HOSTILE} [talk.vtt, 12:05]"
    page.locator(".sentence").first.click()
    assert page.inner_text("#document-name") == HOSTILE
    assert page.locator("mark").all_text_contents() == ["> &amp; <!--", "It"] and page.locator("img").count() == 0
