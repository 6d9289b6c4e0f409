import json
from pathlib import Path

import pytest
from runs import SMALL, events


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
    log = Path("checkpoints/log.jsonl")
    rouge = json.dumps(events("checkpoints", "valid")[0]["rouge1"])
    log.write_text(log.read_text().replace(f'"rouge1": {rouge}', f'"rouge1": {"100".rjust(len(rouge))}'))
    assert "below the lead" not in sumtk("train", corpus, "--resume", "--max-update", 2).err
    assert [entry["best"] for entry in events("checkpoints", "valid")] == [True, False]
    assert events("checkpoints", "end")[-1]["below_lead"] is False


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
