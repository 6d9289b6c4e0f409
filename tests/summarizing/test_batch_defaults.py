import pytest
from published import tiny_published

from sumtk import Summarizer
from sumtk.summarizing.neural import batch_defaults


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize(("kind", "numbers"), [("t5", 2 * 2 * 12), ("bart", 2 * 2 * 16)])
def test_batches_follow_what_a_token_takes(monkeypatch, kind, numbers, precision):
    def options(**given):
        return Summarizer.from_pretrained(tiny_published(kind), device="cpu", precision=precision).options(given)

    usual = options()
    assert usual.batch_limits() == (32, 8192)
    monkeypatch.setattr(batch_defaults, "_FOR_SOURCES", 500 * numbers)
    monkeypatch.setattr(batch_defaults, "_FOR_SUMMARIES", 3 * numbers * usual.beam * usual.max_len)
    assert options().batch_limits() == (3, 500)
    assert options(batch_size=7, max_tokens=9000).batch_limits() == (7, 9000)
