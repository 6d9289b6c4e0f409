import pytest

api = pytest.importorskip("playwright.sync_api")
expect = api.expect
expect.set_options(timeout=60_000)


@pytest.fixture
def visit(browser):
    """Open a server's page. Afterwards it must have had no error, and asked for nothing from anywhere else."""
    problems = []
    contexts = []

    def open_page(client, **device):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        home = str(client.base_url)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(home) or problems.append(request.url))
        page.goto(home, timeout=120_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def lit(page):
    script = (
        "marks => marks.filter(mark => mark.style.getPropertyValue('--strength') > 0).map(mark => mark.textContent)"
    )
    return page.locator("#source mark").evaluate_all(script)


def test_by_keyboard_alone_and_text_stays_text(serve, visit):
    page = visit(serve())
    text = "<img/src=x/onerror=document.title='x'> </script><b>Acme</b> &amp; more"
    expect(page.get_by_label("Text", exact=True)).to_be_focused()
    expect(page.get_by_label("Token")).to_be_hidden()
    page.keyboard.insert_text(text)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#summary")).to_have_text("indeed " + text.removesuffix(" more"))
    expect(page.locator("#source")).to_have_text(text)
    assert page.locator("main img, main b, main script").count() == 0 and page.title() == "sumtk"

    page.keyboard.press("Control+a")
    page.keyboard.insert_text("Acme buys Zenith today.")
    for key in ("Tab", "Tab", "Tab", "Enter"):  # past the length and the pieces, to the button
        page.keyboard.press(key)
    expect(page.locator("#detail")).to_have_text("Not in the source: indeed.")
    expect(page.locator("#summary")).to_have_text("indeed Acme buys Zenith")
    assert page.locator("#summary .new").all_inner_texts() == ["indeed"] and lit(page) == ["Acme", "buys", "Zenith"]
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#detail")).to_have_text("“buys” drew on “buys” (100%).")
    assert lit(page) == ["buys"]
    page.keyboard.press("Escape")
    assert lit(page) == ["Acme", "buys", "Zenith"]


def test_on_a_phone_with_a_token(serve, visit):
    client = serve(token="sesame", search={"max_source_len": 4}, max_text_chars=300)
    page = visit(client, viewport={"width": 320, "height": 640}, is_mobile=True, has_touch=True)
    text = page.get_by_label("Text", exact=True)
    go = page.get_by_role("button", name="Summarize")
    text.fill("Acme buys Zenith today " + "unbroken" * 30)
    page.get_by_label("Token").fill("wrong")
    go.tap()
    expect(page.get_by_role("alert")).to_have_text("The token is wrong.")

    page.get_by_label("Token").fill("sesame")
    go.tap()
    page.get_by_role("button", name="Zenith").tap()
    assert lit(page) == ["Zenith"]
    expect(page.get_by_role("alert")).to_be_empty()
    expect(page.locator(".unread")).to_have_text("unbroken" * 30)
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    text.fill("a " * 200)
    go.tap()
    expect(page.get_by_role("alert")).to_contain_text("over the limit of 300")
    expect(page.locator("#result")).to_be_hidden()


def test_the_length_and_the_pieces_start_as_the_servers_and_can_be_changed(serve, visit):
    page = visit(serve(search={"max_words": 50, "max_source_len": 3}))
    expect(page.get_by_label("Most words")).to_have_value("50")
    page.get_by_label("Text", exact=True).fill("Acme buys Zenith. Shares rise sharply.")
    page.get_by_label("Most words").fill("9")
    with page.expect_request("**/explain") as asked:
        page.get_by_label("Most words").press("Enter")
    assert asked.value.post_data_json["options"] == {"max_words": 9}
    expect(page.locator("#cautions")).to_contain_text("did not read")

    page.get_by_label("Most words").fill("")
    page.get_by_label("in pieces").check()
    with page.expect_request("**/explain") as asked:
        page.get_by_role("button", name="Summarize").click()
    assert asked.value.post_data_json["options"] == {"max_words": None, "long": "chunks"}
    expect(page.locator("#cautions")).to_be_empty()
    assert lit(page) == ["Acme", "buys", "Zenith", "Shares", "rise", "sharply"]
