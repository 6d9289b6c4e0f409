import json
from pathlib import Path

import pytest
from runs import SMALL, events
from toys import tiny_flags

from sumtk.data.corpus import Corpus
from sumtk.training.verdict import comparison


def test_the_lead_baseline_is_that_of_score_and_a_run_below_it_says_so(sumtk, corpus):
    log = sumtk("train", corpus, *SMALL, "--max-update", 1).err
    pairs = corpus.parent / "pairs"
    files = "--hyp", pairs / "valid.tgt", "--ref", pairs / "valid.tgt", "--source", pairs / "valid.src"
    lead = json.loads(sumtk("score", *files, "--json").out)["lead"]
    (entry,) = events("checkpoints", "valid")
    for measure in ("rouge1", "rouge2", "rougeL"):
        assert entry[f"lead_{measure}"] == pytest.approx(lead[measure]["f1"], abs=0.01)
    assert f"{entry['lead']}: rouge1 {entry['rouge1']:.1f} against {lead['rouge1']['f1']:.1f}" in log
    assert "below the lead baseline" in log and "more pairs" in log and "pretrained model" in log
    assert events("checkpoints", "end")[0]["below_lead"] is True


def test_the_best_model_is_judged_also_if_an_earlier_launch_made_it(sumtk, corpus):
    sumtk("train", corpus, *SMALL, "--max-update", 1, "--lr", 0)
    log = sumtk("train", corpus, "--resume", "--max-update", 2, "--valid-summaries", 2).err
    assert [entry["best"] for entry in events("checkpoints", "valid")] == [True, False]
    assert "below the lead" in log and events("checkpoints", "end")[-1]["below_lead"] is True


def test_a_handful_of_pairs_gives_no_verdict(sumtk, corpus):
    log = sumtk("train", corpus, *SMALL, "--max-update", 1, "--valid-summaries", 4).err
    assert "below the lead" not in log and "4 validation pair(s) are too few to tell" in log
    assert events("checkpoints", "end")[0]["below_lead"] is False


@pytest.mark.parametrize(("gains", "p"), [([5] * 4, 2 / 16), ([3, 2, -1], 4 / 8), ([0] * 9, 1), ([1] * 30, 0)])
def test_the_p_value_is_the_share_of_signs_that_give_as_large_a_gain(gains, p):
    found = comparison("x", dict(enumerate(gains)), dict.fromkeys(range(99), 0))
    assert found == {"x_gain": pytest.approx(sum(gains) / len(gains)), "x_p": pytest.approx(p, abs=0.03)}


def test_tuning_is_judged_against_the_untuned_model_also_after_resuming(sumtk, corpus):
    sumtk("train", corpus, *SMALL, "--copy", "--max-update", 0, "--save-dir", "first")
    sumtk("train", corpus, *SMALL[6:], "--init-from", "first", "--lr", 0.03, "--max-update", 1)
    log = sumtk("train", corpus, "--resume", "--max-update", 60, "--validate-interval", 99).err
    started = events("checkpoints", "start")[0]
    assert (started["init_from"], started["corpus_hash"]) == ("first", Corpus(corpus).hash)
    untuned, *_, best = events("checkpoints", "valid")
    assert (untuned["update"], untuned["best"], best["best"]) == (0, False, True)
    assert untuned["rouge1"] == events("first", "valid")[0]["rouge1"]
    assert "Tuning helped: on 12 validation pairs" in log
    assert f"ROUGE-1 from {untuned['rouge1']:.1f} to {best['rouge1']:.1f}" in log


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        (["--lr", 5, "--max-update", 3], "Tuning did harm"),
        (["--lr", 5, "--max-update", 3, "--valid-summaries", 3], "3 validation pair(s) are too few to tell"),
        (["--lr", 0, "--max-update", 1], "unclear if tuning helped"),
        (["--max-update", 1, "--valid-summaries", 0], "In tuning, perplexity went from"),
    ],
)
def test_the_other_verdicts_on_tuning(sumtk, corpus, trained, flags, verdict):
    assert verdict in sumtk("train", corpus, "--init-from", trained, *flags).err.splitlines()[-1]


def test_a_pretrained_model_is_validated_before_it_is_tuned(sumtk, corpus):
    log = sumtk("train", corpus, *tiny_flags("t5"), "--max-update", 1, "--valid-summaries", 2).err
    assert [(entry["update"], entry["best"]) for entry in events("checkpoints", "valid")] == [(0, False), (1, True)]
    assert "unclear if tuning helped" in log and "too few to tell" in log


def test_without_summaries_there_is_no_verdict(sumtk, corpus):
    assert "lead" not in sumtk("train", corpus, *SMALL, "--max-update", 1, "--valid-summaries", 0).err
    assert "below_lead" not in events("checkpoints", "end")[0]


def test_perplexity_leaves_out_the_tickers_that_rouge_keeps(sumtk):
    Path("plain.src").write_text("Kelmuir bought a mill.\nOrrin sold a mill.\n")
    Path("plain.tgt").write_text("Kelmuir buys\nOrrin sells\n")
    Path("tickers.src").write_text(Path("plain.src").read_text())
    Path("tickers.tgt").write_text("Kelmuir <KLM> buys\nOrrin sells\n")
    for name in ("plain", "tickers"):
        sumtk("preprocess", "--train", name, "--valid", name, "--min-count", 1, "--bpe-merges", 3, "--workers", 1)
        sumtk("binarize")
        sumtk("train", *SMALL, "--max-update", 1, "--save-dir", name)
    (plain,), (tickers,) = (events(name, "valid") for name in ("plain", "tickers"))
    assert tickers["perplexity"] == pytest.approx(plain["perplexity"])
    assert tickers["samples"][0]["reference"] == "Kelmuir <KLM> buys"


def test_spanish_is_validated_and_reported_on_whole_words_with_no_flag(sumtk, trained):
    Path("es.src").write_text("el año pasado ganó un premio\n" * 4, encoding="utf-8")
    Path("es.tgt").write_text("el niño pasó\n" * 4, encoding="utf-8")
    sumtk("preprocess", "--train", "es", "--valid", "es")
    sumtk("binarize")
    sumtk("train", *SMALL, "--max-update", 1)
    assert events("checkpoints", "valid")[0]["lead_rouge1"] == pytest.approx(100 / 3, abs=0.01)
    assert Corpus(Path("data-bin")).pipeline.protocol == "unicode"
    sumtk("report", trained, "--input", "es.src", "--ref", "es.tgt", "--hyp", "es.src")
    assert "tokens:unicode" in Path("report.html").read_text(encoding="utf-8")
