import json
import subprocess
import sys
from pathlib import Path

import pytest
from runs import events
from toys import tiny_flags

from sumtk import Summarizer, SumtkError
from sumtk.engines.engine import Rules
from sumtk.summarizing.neural.tracing import trace


def test_the_summarizer_needs_torch_only_through_its_engine():
    script = """
import sys
from sumtk.data.arrays import ArrayBatcher
from sumtk.data.vocabulary import Vocabulary
from sumtk.engines.search.hypothesis import Hypothesis
from sumtk.summarizing import Summarizer
from sumtk.engines.engine import Found
from sumtk.summarizing.neural.backend import NeuralBackend
from sumtk.text.pipeline import Pipeline

class LastWord:
    batcher, generates, reads_tags = ArrayBatcher(Vocabulary(["a"]), copies=True), True, False
    numbers_per_token = 1

    def search(self, arrays, options, rules, numbers):
        rows = zip(arrays.source, arrays.lengths)
        return Found([[Hypothesis([ids[length - 1]], 0, 0, False)] for ids, length in rows], None)

backend = NeuralBackend(LastWord(), Pipeline(tokenizer="none"), {})
print(*Summarizer(backend).summarize(["x y z", "b a"]), "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "z a False\n"


@pytest.mark.parametrize(
    ("options", "sizes"), [({"beam": 12}, [32]), ({"beam": 64}, [8] * 4), ({"beam": 500}, [1] * 32)]
)
def test_a_wide_beam_shrinks_the_batch(trained, monkeypatch, options, sizes):
    summarizer, seen = Summarizer.load(trained), []
    search = summarizer.backend.engine.search
    monkeypatch.setattr(
        summarizer.backend.engine, "search", lambda *given: seen.append(len(given[0].source)) or search(*given)
    )
    summarizer.summarize(["ab cd ef ."] * 32, max_len=2, **options)
    assert seen == sizes


def test_validation_scores_what_generate_and_score_do(sumtk):
    """Digits and unknown words come back only in finished text, so the model's own tokens would score far lower."""
    for split, names in (("train", ["Acme", "Zenith", "Corby"]), ("valid", ["Kelmuir", "Dalby", "Acme"])):
        jobs = [(name, 100 + 37 * number + len(name)) for number, name in enumerate(names * 4)]
        Path(f"{split}.src").write_text("".join(f"Today {name} said it cut {count} jobs.\n" for name, count in jobs))
        Path(f"{split}.tgt").write_text("".join(f"{name} cuts {count} jobs\n" for name, count in jobs))
    sumtk("preprocess", "--train", "train", "--valid", "valid", "--workers", 1)
    sumtk("binarize")
    sumtk("train", *tiny_flags("seass"), "--lr", 0.02, "--max-update", 40, "--validate-interval", 99)
    sumtk("generate", "--input", "valid.src", "--beam", 1, "--output", "valid.hyp")
    scores = json.loads(sumtk("score", "--hyp", "valid.hyp", "--ref", "valid.tgt", "--json").out)
    validation = events("checkpoints", "valid")[-1]
    assert validation["rouge1"] > 70
    for measure in ("rouge1", "rouge2", "rougeL"):
        assert validation[measure] == pytest.approx(scores[measure]["f1"], abs=1e-3)


def test_attention_on_demand_is_of_the_row_that_was_asked_for(trained):
    summarizer = Summarizer.load(trained)
    arrays = summarizer.backend.arrays(
        [summarizer.backend.pipeline.encode(text) for text in ("ab cd ef gh ij kl mn .", "zebra quux .")]
    )
    found = summarizer.backend.engine.search(arrays, summarizer.options({}), Rules(None, None), [0, 1])
    together, alone = (trace(found, arrays, rows)[1][0].attention for rows in ([0, 1], [1]))
    assert alone == pytest.approx(together, abs=1e-5)


def test_records_are_those_of_the_command(sumtk, trained):
    Path("texts").write_text("ab cd ef .\n\n")
    lines = sumtk("generate", trained, "--input", "texts", "--format", "jsonl", "--nbest", 2).out.splitlines()
    records = Summarizer.load(trained).records(["ab cd ef .", ""], nbest=2)
    assert records == list(map(json.loads, lines)) and len(records[0]["nbest"]) == 2


def test_an_unknown_precision_is_refused(trained):
    with pytest.raises(SumtkError, match="--precision must be one of float32, int8"):
        Summarizer.load(trained, precision="int4")
