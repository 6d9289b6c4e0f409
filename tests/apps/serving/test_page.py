"""The server's page in a real browser. `tests/apps/pages` covers the reading view itself."""

import made
import pytest
from judges import real_checker
from waiting import until

from sumtk import Summarizer

expect = pytest.importorskip("playwright.sync_api").expect

FACTS = ["The council met on Monday to discuss the bridge.", "The bridge will stay open until the end of May."]
TRUE = "Until May the bridge will stay open."
FALSE = "The bridge will cost Acme 40 million."
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def in_mode(page, name):
    page.get_by_label(name, exact=True).check()
    return page.get_by_label("Text", exact=True)


def start_check(page, summary):
    in_mode(page, "Check a summary").fill("\n\n".join(FACTS))
    page.get_by_label("Summary to check").fill(summary)
    page.keyboard.press("Control+Enter")


def lit(page):
    marks = "all => all.filter(mark => mark.style.getPropertyValue('--strength') > 0).map(mark => mark.textContent)"
    return page.locator("#source mark").evaluate_all(marks)


def test_a_damaged_file_and_then_a_pdf_from_upload_to_evidence(serve, visit, tmp_path):
    page = visit(serve(Summarizer.baseline("lead")))
    report = made.pdf(*map(made.text, FACTS))
    name = "<img src=x onerror=alert(1)>.pdf"
    page.evaluate(DROP, [name, list(report[:200])])
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text(f"{name} is damaged")

    (tmp_path / "report.pdf").write_bytes(report)
    page.locator("#file").set_input_files(tmp_path / "report.pdf")
    page.get_by_label("Length in words").fill("50")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name=f"{FACTS[1]} [p. 2]").click()
    expect(page.locator("mark.current")).to_have_text(FACTS[1])
    expect(page.locator("mark.current")).to_be_in_viewport()
    expect(page.locator("#document-name")).to_have_text("report.pdf")
    expect(page.get_by_role("alert")).to_be_empty()
    assert not page.get_by_label("Attention").is_visible() and page.locator("img").count() == 0


def test_a_pasted_summary_with_one_false_sentence_on_a_phone(serve, visit):
    page = visit(serve(), width=320, height=640)
    start_check(page, f"{TRUE} {FALSE}")
    expect(page.locator(".tally")).to_have_text("2 sentences: 1 supported, 1 not supported")
    page.get_by_role("button", name=f"not supported {FALSE}").click()
    expect(page.get_by_text("Not in the document: Acme, 40 million")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_real_checker_on_a_dropped_pdf(serve, visit):
    page = visit(serve(checker=real_checker()))
    in_mode(page, "Check a summary")
    page.evaluate(DROP, ["report.pdf", list(made.pdf(*map(made.text, FACTS)))])
    page.keyboard.insert_text("Councillors talked about the bridge. The bridge is closed.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".unsupported .words")).to_have_text("The bridge is closed.", timeout=300_000)
    expect(page.locator(".supported .citation")).to_have_text("[p. 1]")


def test_a_job_shows_its_progress_and_can_be_cancelled_or_replaced(serve, visit, judge, log):
    page = visit(serve())
    judge.open.clear()
    start_check(page, f"{FALSE} {FALSE} {FALSE}")
    expect(page.get_by_role("progressbar")).to_have_attribute("max", "3")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#status")).to_have_text("Cancelled.")
    expect(page.locator("#go")).to_be_focused()
    until(lambda: " 499 " in log.text)

    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Waiting for the model…")
    start_check(page, TRUE)
    until(lambda: log.text.count(" 499 ") == 2)
    judge.open.set()
    expect(page.locator(".sentence .words")).to_have_text(TRUE)
    assert judge.claims == [FALSE, TRUE]


def test_after_a_restart_the_token_is_asked_for_and_what_is_shown_is_sent(serve, visit):
    client = serve(search={"max_words": 2})
    page = visit(client)
    in_mode(page, "Attention").fill("Acme buys Zenith today")
    expect(page.get_by_label("Most words")).to_have_value("2")
    expect(page.get_by_label("Token")).to_be_hidden()
    client.stop()
    page.get_by_label("Most words").press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer")

    serve(token="sesame", port=client.base_url.port)
    page.get_by_label("Most words").press("Control+Enter")
    expect(page.get_by_role("alert")).to_have_text("This server needs its token.")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.insert_text("wrong")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_have_text("The token is wrong.")
    page.get_by_label("Token").fill("sesame")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#summary")).to_have_text("indeed Acme")


def test_limits_and_warnings_are_in_the_pages_own_terms(serve, visit):
    page = visit(serve(search={"max_source_len": 4, "long": "cut"}, max_text_chars=300, max_upload_bytes=1000))
    page.get_by_role("button", name="Summarize").click()
    expect(page.get_by_role("alert")).to_have_text("Paste a text, or choose a file.")
    page.evaluate(DROP, ["a.txt", [97] * 2000])
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("a.txt is 0.002 MB, and this server takes 0.001 MB. Split it.")

    text = in_mode(page, "Attention")
    text.fill("a " * 200)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("The text has 400 characters, and this server takes 300.")
    page.get_by_label("Most words").fill("9" * 30)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_have_text("The length can be from 1 to 5,000 words.")

    page.get_by_label("Most words").fill("")
    text.fill("Acme buys Zenith. Shares rise sharply.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#cautions")).to_have_text("The model did not read the whole text.")
    expect(page.locator(".unread")).to_have_text("rise sharply.")

    page.get_by_label("Read a long text whole").check()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#cautions")).to_contain_text("wrote from 2 pieces")
    page.get_by_role("button", name="Acme").click()
    expect(page.locator("#detail")).to_have_text("“Acme” is also in the source. Where the model looked is not known.")


def test_attention_by_keyboard_and_text_stays_text(serve, visit):
    page = visit(serve())
    text = "<img/src=x/onerror=alert(1)> </script><b>Acme</b> &amp; more"
    in_mode(page, "Attention").fill(text)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#summary")).to_have_text("indeed " + text.removesuffix(" more"))
    expect(page.locator("#source")).to_have_text(text)
    assert page.locator("main img, main b, main script").count() == 0

    page.get_by_label("Text", exact=True).fill("Acme buys Zenith today.")
    for key in ("Tab", "Tab", "Tab", "Enter"):  # past the length and the tick, to the button
        page.keyboard.press(key)
    expect(page.locator("#detail")).to_have_text("Not in the source: indeed.")
    assert page.locator("#summary .new").all_inner_texts() == ["indeed"] and lit(page) == ["Acme", "buys", "Zenith"]
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#detail")).to_have_text("“buys” attended to “buys” (100%).")
    assert lit(page) == ["buys"]
    page.keyboard.press("Escape")
    assert lit(page) == ["Acme", "buys", "Zenith"]


def test_on_a_phone_a_word_of_a_long_summary_brings_its_paragraph_into_view(serve, visit):
    page = visit(serve(search={"max_source_len": 30, "long": "chunks"}), width=390, height=640)
    paragraphs = [f"“Town{number} grew fast,” " + "and grew " * 10 + "again." for number in range(30)]
    in_mode(page, "Attention").fill("\n\n".join(paragraphs))
    page.keyboard.press("Control+Enter")
    expect(page.locator("#source p")).to_have_text(paragraphs)
    page.locator("#summary [role=button]").get_by_text("Town").last.click()
    (word,) = lit(page)
    mark = page.locator("#source").get_by_text(word, exact=True)
    expect(mark).to_be_in_viewport()
    answer = page.locator("#answer").bounding_box()
    assert answer["y"] >= 0 and answer["y"] + answer["height"] <= mark.bounding_box()["y"]
