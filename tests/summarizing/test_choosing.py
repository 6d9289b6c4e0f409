import json
from pathlib import Path

import pytest
from judges import word_checker
from published import tiny_published

from sumtk import Summarizer, SumtkError
from sumtk.scoring.checking.checker import Checker
from sumtk.summarizing.neural.backend import NeuralBackend
from sumtk.summarizing.results import Summary

TEXT = "The striker Okafor scored twice in the final, and was cheered by the crowd."
INVENTED, FALSE, TRUE = "Daniel Okafor scored twice.", "Okafor was booed.", "Okafor scored in the final."


@pytest.fixture
def beam(monkeypatch):
    """Sets the candidates of every search, best first."""

    def set_to(*texts):
        def write(self, batch, options, traces):
            return [[Summary(text) for text in texts[: options.nbest]] for _ in batch]

        monkeypatch.setattr(NeuralBackend, "write", write)

    return set_to


@pytest.fixture(scope="module")
def summarizer():
    summarizer = Summarizer.from_pretrained(tiny_published("t5"), precision="float32")
    summarizer.checker = word_checker()
    return summarizer


def test_the_best_candidate_without_a_new_name_is_taken(summarizer, beam):
    beam(INVENTED, FALSE, TRUE)
    record = summarizer.records(TEXT, beam=3)
    assert record["summary"] == FALSE and "new_names" not in record and len(record["nbest"]) == 1
    assert summarizer.summarize(TEXT, beam=3, allow_new_names=True) == INVENTED
    listed = summarizer.records(TEXT, beam=3, nbest=3)["nbest"]
    assert [(each["summary"], each.get("new_names")) for each in listed] == [
        (FALSE, None),
        (TRUE, None),
        (INVENTED, ["Daniel Okafor"]),
    ]


def test_the_record_says_so_if_there_was_none(summarizer, beam):
    beam(INVENTED, "Okafor scored for Leeds.")
    record = summarizer.records(TEXT, beam=2)
    assert (record["summary"], record["new_names"]) == (INVENTED, ["Daniel Okafor"])


def test_a_translation_has_no_new_names(summarizer, beam):
    beam("Der Stürmer hat im Finale zwei Tore geschossen und wurde von der Menge bejubelt.")
    assert "new_names" not in summarizer.records(TEXT, beam=1)


def test_check_takes_the_first_that_passes_or_else_the_nearest(summarizer, beam):
    beam(INVENTED, FALSE, TRUE, "Okafor scored.")
    record = summarizer.records(TEXT, beam=4, check=True)
    assert record["summary"] == TRUE and record["sentences"][0]["evidence"][0]["text"] == TEXT
    beam("Okafor was booed by angry fans.", FALSE)
    record = summarizer.records(TEXT, beam=2, check=True)
    assert record["summary"] == FALSE and record["support"] < 0.5


def test_a_model_trained_from_nothing_is_checked_on_request_alone(sumtk, trained, beam, monkeypatch):
    monkeypatch.setattr(Checker, "open", lambda *how: word_checker())
    beam(INVENTED, FALSE)
    Path("input").write_text(TEXT + "\n")
    command = "generate", trained, "--input", "input", "--beam", 2, "--format", "jsonl"
    assert json.loads(sumtk(*command).out).keys().isdisjoint({"new_names", "support"})
    result = sumtk(*command, "--check")
    assert json.loads(result.out)["sentences"][0]["verdict"] == "unsupported"
    assert "1 of 1 summaries have an unsupported sentence" in result.err
    assert "without --check" in sumtk(*command, "--checker", "x", fails=True).err
    with pytest.raises(SumtkError, match="--allow-new-names has no effect"):
        Summarizer.load(trained).summarize(TEXT, allow_new_names=True)
