import pytest

from sumtk.summarizing.endpoint import client


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_WAIT", 0.001)
