import json
from pathlib import Path

import pytest


@pytest.fixture
def logged(sumtk):
    """Write a run that has only a log: a start, then the given events."""

    def write(folder, *events, **options):
        start = {"event": "start", "update": 0, "parameters": 10, "options": {"arch": "s2s", "seed": 1} | options}
        Path(folder).mkdir(parents=True)
        Path(folder, "log.jsonl").write_text("".join(json.dumps(event) + "\n" for event in (start, *events)))
        return Path(folder)

    return write
