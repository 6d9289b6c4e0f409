import json
from pathlib import Path

import pytest


@pytest.fixture
def visit(browser):
    """Open a file in Chromium. The test fails if the page raises an error, opens a dialog or asks for another file."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], offline=True)
    faults = []

    def open_page(path):
        address = Path(path).resolve().as_uri()
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def logged(sumtk):
    """Write a run that has only a log: a start, then the given events."""

    def write(folder, *events, **options):
        start = {"event": "start", "update": 0, "parameters": 10, "options": {"arch": "s2s", "seed": 1} | options}
        Path(folder).mkdir(parents=True)
        Path(folder, "log.jsonl").write_text("".join(json.dumps(event) + "\n" for event in (start, *events)))
        return Path(folder)

    return write
