import json
from pathlib import Path

import numpy as np
import places
import pytest

from sumtk.text.finishing.writer import Writer
from sumtk.text.pipeline import Pipeline

STORED = places.STORED / "format-1/data-bin/pipeline.json"


@pytest.fixture(scope="session")
def old(tmp_path_factory):
    """Makes a pipeline of format 1, as a stored model has it."""

    def load(**settings):
        folder = tmp_path_factory.mktemp("old")
        header = json.loads(STORED.read_text()) | {"bpe": False, "tags": None, "casing": ""} | settings
        (folder / "pipeline.json").write_text(json.dumps(header))
        return Pipeline.load(folder)

    return load


@pytest.fixture(params=["old", "new"])
def either(request, old):
    """Makes a pipeline of each format in turn."""
    return old if request.param == "old" else Pipeline


@pytest.fixture
def learn(sumtk):
    """The pipeline that preprocess learns from some pairs."""

    def run(pairs, *flags):
        Path("a.jsonl").write_text("".join(json.dumps({"source": s, "target": t}) + "\n" for s, t in pairs))
        sumtk("preprocess", "--train", "a.jsonl", "--valid", "a.jsonl", "--min-count", 1, "--workers", 1, *flags)
        return Pipeline.load(Path("text"))

    return run


@pytest.fixture(scope="session")
def write():
    """The line from a model that writes just the tokens of `summary`. With a seed, its attention is random."""

    def line(pipeline, text, summary, seed=None):
        source = pipeline.encode(text)
        tokens = pipeline.encode(summary).tokens
        attention = None if seed is None else np.random.default_rng(seed).random((len(tokens), len(source.tokens)))
        return Writer(pipeline).line(tokens, source, attention)

    return line
