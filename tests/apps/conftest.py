import os
import shutil
from pathlib import Path

import pytest

QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which must not outlive the tests that need it
def browser():
    """The system's Chromium, or the Firefox whose program SUMTK_FIREFOX names.

    Firefox 153 works with Playwright 1.60. Playwright 1.66 sends a command that it does not have.
    """
    playwright = pytest.importorskip("playwright.sync_api")
    firefox = os.environ.get("SUMTK_FIREFOX")
    if not firefox and not shutil.which("chromium"):
        pytest.skip("no Chromium")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        if firefox:
            no_cache = {"browser.sessionhistory.max_total_viewers": 0}  # going back loads a page anew, as in Chromium
            yield driver.firefox.launch(channel="moz-firefox", executable_path=firefox, firefox_user_prefs=no_cache)
        else:
            yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())


@pytest.fixture
def visit(browser):
    """Open a file, or a server by its client. The page may not fail, open a dialog, or ask for anything elsewhere."""
    contexts = []
    faults = []

    def open_page(target, width=1400, height=900):
        address = str(target.base_url) if hasattr(target, "base_url") else Path(target).resolve().as_uri()
        clipboard = ["clipboard-read", "clipboard-write"] if browser.browser_type.name == "chromium" else None
        viewport = {"width": width, "height": height}
        contexts.append(browser.new_context(viewport=viewport, permissions=clipboard))
        page = contexts[-1].new_page()

        def hear(message):
            if message.type == "error" and not message.text.startswith("Failed to load resource"):  # a refusal
                faults.append(message.text)

        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", hear)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or faults.append(request.url))
        page.goto(address, timeout=120_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
