"""A chat server in the recipes."""

import os
import subprocess
import sys

import places
import transformers
from published import tiny_published
from stand_in import StandIn, error
from toys import tiny_bert, write_pairs

BRIEF = {"TRAIN_FLAGS": "--max-update 2 --embed-dim 8 --hidden-dim 8 --valid-summaries 2", "WORK": "work"}


def recipe(folder, script, *arguments, **environment):
    command = [places.ROOT / "recipes" / script, *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | BRIEF | environment, capture_output=True, text=True)


def test_it_teaches_in_distillation_and_is_asked_again_for_what_it_failed_on(tmp_path):
    for seed, split in enumerate(("train", "valid", "test", "more")):
        write_pairs(tmp_path / split, 20, seed)
    texts = (tmp_path / "more.src").read_text().splitlines()
    flags = {
        "TEACHER_FLAGS": "--model m --prompt 'A title: {text}'",
        "SPLITS": "test",
        "PREPROCESS_FLAGS": "--workers 1",
    }
    with StandIn(lambda asked: error(400) if asked.message == f"A title: {texts[3]}" else "first try") as server:
        assert recipe(tmp_path, "distillation/run.sh", ".", "more.src", server.url, **flags).returncode
        server.answer = lambda asked: "second try"
        done = recipe(tmp_path, "distillation/run.sh", ".", "more.src", server.url, **flags)
    assert "mixed" in done.stdout, done.stderr
    labels = (tmp_path / "work/both.tgt").read_text().splitlines()[20:]
    assert labels == ["first try"] * 3 + ["second try"] + ["first try"] * 16


def test_it_is_compared_with_bart_a_trained_model_and_lead(tmp_path, trained):
    subprocess.run([sys.executable, places.ROOT / "recipes/synthetic_news.py", tmp_path / "made.csv", "3"], check=True)
    rows = (tmp_path / "made.csv").read_text().splitlines(keepends=True)[1:]
    (tmp_path / "news.csv").write_text("".join(["article,highlights\n", *rows]))
    (tmp_path / "facebook").mkdir()
    (tmp_path / "facebook/bart-large-cnn").symlink_to(tiny_published("bart"))  # a folder comes before the hub
    labels = {0: "entailment", 1: "contradiction"}
    judge = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_bert(), id2label=labels)
    for part in (judge, transformers.AutoTokenizer.from_pretrained(tiny_bert())):
        part.save_pretrained(tmp_path / "judge")
    flags = {"COUNT": "2", "TOKENIZED": "1", "GENERATE_FLAGS": "--max-len 5", "CHECK_FLAGS": "--checker judge"}
    with StandIn(lambda asked: "It cost 98,765 dollars.") as server:
        done = recipe(tmp_path, "compare/run.sh", "news.csv", trained, *server.flags, **flags)
    assert done.returncode == 0, done.stderr
    assert all(done.stdout.count(system) >= 2 for system in ("lead", "chat", "bart", "cross_s2s"))
    assert "| chat | 0 of 2 | 0 of 2 |" in done.stdout and " | 2 of 2 |\n| chat" in done.stdout
