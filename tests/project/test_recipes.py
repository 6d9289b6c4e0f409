import json
import os
import runpy
import shutil
import subprocess
import sys

import places
import pytest
import torch
from published import tiny_published
from runs import events
from toys import write_chunk, write_pairs

from sumtk.core.registry import ARCHITECTURES
from sumtk.data.vocabulary import FIRST_WORD
from sumtk.training.settings.resolving import read_config, resolve, resumed_settings

RECIPES = places.ROOT / "recipes"
BRIEF = "--max-update 2 --embed-dim 8 --hidden-dim 8 --valid-summaries 2"


def recipe(folder, script, *arguments, fails=False, **environment):
    environment = os.environ | {"TRAIN_FLAGS": BRIEF, "WORK": "work", "PREPROCESS_FLAGS": "--workers 1"} | environment
    done = subprocess.run([RECIPES / script, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode != 0) == fails, done.stderr
    return done


@pytest.mark.parametrize("config", sorted(RECIPES.rglob("*.toml")), ids=lambda path: str(path.relative_to(RECIPES)))
def test_every_config_starts_and_resumes(config):
    first, _, phase = config.stem.partition("+")
    stored = {"arch": read_config(config.with_stem(first))["arch"]} if phase else {}
    settings = resolve(read_config(config), stored)
    assert not phase or phase in settings.weights
    assert resumed_settings(read_config(config), settings.values()) == settings  # a recipe that is run again resumes


@pytest.mark.parametrize("setting", ["paper", "small"])
def test_gigaword_has_every_architecture(setting):
    built_in = {
        name for name, cls in ARCHITECTURES.all().items() if cls.__module__.startswith("sumtk.") and cls.reads_source
    }
    configs = [*(RECIPES / "gigaword" / setting).iterdir(), *RECIPES.glob("pretrained/*.toml")]
    assert {read_config(path)["arch"] for path in configs} == built_in


def test_gigaword_by_the_releases_file_names_then_duc_and_again(tmp_path):
    names = {
        "train": ("train.article.txt", "train.title.txt"),
        "valid": ("valid.article.filter.txt", "valid.title.filter.txt"),
        "test": ("input.txt", "task1_ref0.txt"),
    }
    for seed, (split, files) in enumerate(names.items()):
        write_pairs(tmp_path / split, 20, seed)
        for suffix, name in zip(("src", "tgt"), files, strict=True):
            (tmp_path / f"{split}.{suffix}").rename(tmp_path / name)
    first = recipe(tmp_path, "gigaword/run.sh", "small", ".", "seass")
    assert "small-seass" in first.stdout and "lead" in first.stdout
    again = recipe(tmp_path, "gigaword/run.sh", "small", ".", "seass")
    assert again.stdout == first.stdout and "Nothing to do" in again.stderr
    for number in (1, 2, 3):
        (tmp_path / f"task1_ref{number}.txt").symlink_to("task1_ref0.txt")
    assert "protocol:duc2004" in recipe(tmp_path, "duc2004/run.sh", ".", "work/small-seass").stdout
    assert {len(line.split()) for line in (tmp_path / "work/small-seass/duc2004.hyp").read_text().splitlines()} == {18}


def test_distillation_in_both_orders(tmp_path, trained):
    pytest.importorskip("onnxruntime")
    for seed, split in enumerate(("train", "valid", "test", "more")):
        write_pairs(tmp_path / split, 20, seed)
    done = recipe(tmp_path, "distillation/run.sh", ".", "more.src", trained, "mixed", "staged", SPLITS="test")
    assert "mixed" in done.stdout and "staged" in done.stdout
    work = tmp_path / "work"
    labels = (work / "labelled.tgt").read_text()
    assert len(labels.splitlines()) == 20
    assert (work / "both.tgt").read_text() == (tmp_path / "train.tgt").read_text() + labels
    assert len({(work / run / "best/vocabulary.txt").read_text() for run in ("mixed", "staged")}) == 1


def test_huangs_study_and_the_figures_collected_from_it(tmp_path, sumtk):
    for seed, split in enumerate(("train", "valid", "test")):
        write_pairs(tmp_path / split, 40, seed)
    for number in range(4):
        (tmp_path / f"test.tgt.{number}").symlink_to("test.tgt")
    study = "huang/run.sh", "small", ".", ".", "1"
    corpus = tmp_path / "runs/gigaword"
    without, with_vib = (corpus / f"huang-small-1-s2s-{each}" for each in ("no-bottleneck", "bottleneck"))

    # One run fails. The other finishes, no table is made of half a study, and a second launch completes it.
    without.mkdir(parents=True)
    (without / "log.jsonl").write_text("not a run's log")
    failed = recipe(tmp_path, *study, fails=True, ARCHS="s2s", WORK="runs/gigaword")
    assert "is not a run's log" in failed.stderr and not list(corpus.rglob("test-beam*.json"))
    finished = (with_vib / "test-beam12.hyp").stat().st_mtime_ns
    (without / "log.jsonl").unlink()
    recipe(tmp_path, *study, ARCHS="s2s", WORK="runs/gigaword")
    assert (with_vib / "test-beam12.hyp").stat().st_mtime_ns == finished

    collect = runpy.run_path(str(RECIPES / "results/collect.py"))["collect"]
    assert json.loads((with_vib / "duc2004-beam1.json").read_text())["report"] == "recall"

    # Two updates teach neither model anything, so the better summaries are the first's with some right ones.
    references = (tmp_path / "test.tgt").read_text().splitlines()
    summaries = (without / "test-beam12.hyp").read_text().splitlines()
    for right in (0, 1, 4, 6):
        (tmp_path / f"{right}.hyp").write_text("\n".join(references[:right] + summaries[right:]) + "\n")
    score = "score", "--ref", "test.tgt", "--json"

    # Those runs stand for a study with two seeds, whose figures are the grouped table's.
    grouped = []
    for run, name, seeds in ((without, "s2s", (0, 1)), (with_vib, "s2s + VIB", (4, 6))):
        for seed in seeds:
            shutil.copytree(run, f"{run}-seed{seed}")
            grouped += ["--hyp", f"{seed}.hyp", "--name", name]
    table = sumtk(*score, "--group-seeds", *grouped).out
    (corpus / "huang-small-1/test-beam12.json").write_text(table)
    scored = json.loads(table)["systems"][1]
    figures = collect(tmp_path / "runs")
    assert list(figures) == ["gigaword/huang-small-1/s2s", "gigaword/huang-small-1/s2s + VIB"]
    plain, found = figures.values()
    assert found["parameters"] - plain["parameters"] == 2 * (8 * 8 + 8)  # the mean's layer and the variance's
    rouge1 = [scored["rouge1"]["mean"], scored["rouge1"]["std"]]
    assert found["seeds"] == 2 and found["test-beam12"]["rouge"][0] == pytest.approx(rouge1, abs=1e-3)
    assert found["test-beam12"]["p_values"] == {"s2s": pytest.approx([*scored["p_values"].values()], abs=1e-4)}

    # And for a flat and a hierarchical model, which are compared by their per-example scores.
    for name, path in (("small-cross_s2s", "0.hyp"), ("small-hier_cross_s2s", "4.hyp")):
        (corpus / name).mkdir()
        shutil.copy(without / "log.jsonl", corpus / name)
        alone = sumtk(*score, "--hyp", path, "--per-example", corpus / name / "test.jsonl").out
        (corpus / name / "test.json").write_text(alone)
    scored = json.loads(sumtk(*score, "--hyp", "0.hyp", "--hyp", "4.hyp").out)["systems"][1]
    assert 0.001 < scored["p_values"]["rouge1"] < 0.5
    found = collect(tmp_path / "runs")["gigaword/small-hier_cross_s2s"]["test"]
    assert found["rouge"][0][0] == pytest.approx(scored["rouge1"]["f1"], abs=1e-3)
    assert found["p_values"] == {"small-cross_s2s": pytest.approx([*scored["p_values"].values()], abs=1e-4)}


def test_the_reuters_recipe_with_a_tiny_model(tmp_path):
    for seed, (split, count) in enumerate((("train", 20), ("valid", 200), ("test", 5))):
        write_pairs(tmp_path / split, count, seed)
    tiny = tiny_published("t5")
    flags = f"--pretrained {tiny} --max-update 2 --valid-summaries 2"
    (tmp_path / "google").mkdir()
    (tmp_path / "google/flan-t5-small").symlink_to(tiny)  # a folder of that name comes before the hub
    table = recipe(tmp_path, "pretrained/reuters.sh", ".", TRAIN_FLAGS=flags, GENERATE_FLAGS="--max-len 4").stdout
    assert "published-new-numbers" in table and "tuned" in table
    assert json.loads((tmp_path / "work/tuned/test.json").read_text())["statistics"]["unsupported_numbers"] == 0


def test_the_results_page_shows_the_recorded_figures():
    subprocess.run([sys.executable, RECIPES / "results/build.py", "--check"], check=True)


@pytest.mark.parametrize(("name", "system"), [("cnndm", "pointer_generator+coverage"), ("lcsts", "cgu")])
def test_a_few_updates_on_real_data(real_data, tmp_path, name, system):
    for path in (real_data / name).iterdir():
        (tmp_path / path.name).write_bytes(b"\n".join(path.read_bytes().split(b"\n")[:12]) + b"\n")
    recipe(tmp_path, f"{name}/run.sh", "small", ".", system)
    scores = json.loads((tmp_path / f"work/small-{system}/test.json").read_text())
    assert scores["count"] == 12 and f"protocol:{name}" in scores["signature"]


def test_the_whole_corpus_from_its_chunks_with_s2s_at_the_flagships_updates(tmp_path):
    (tmp_path / "chunked").mkdir()
    for seed, name in enumerate(("train_000", "train_001", "val_000", "test_000", "test_001")):
        write_pairs(tmp_path / "pairs", 6, seed)
        sources, targets = ((tmp_path / f"pairs.{side}").read_text().splitlines() for side in ("src", "tgt"))
        write_chunk(tmp_path / f"chunked/{name}.bin", zip(sources, map("<s> {} </s>".format, targets), strict=True))
    flags = {
        "TRAIN_FLAGS": "--embed-dim 8 --hidden-dim 8 --short-source-len 3 --validate-interval 1000",
        "PREPROCESS_FLAGS": "--workers 1 --valid-size 4",
        "GENERATE_FLAGS": "--min-len 1 --max-len 4",
    }
    flagship, baseline = tmp_path / "work/full-cross_s2s", tmp_path / "work/full-s2s"
    cut = flags | {"TRAIN_FLAGS": flags["TRAIN_FLAGS"] + " --max-update 9"}
    recipe(tmp_path, "cnndm/run.sh", "full", ".", "cross_s2s", SPLIT="valid", **cut)
    assert json.loads((flagship / "valid.json").read_text())["count"] == 4 and not list(flagship.glob("test.*"))
    recipe(tmp_path, "cnndm/run.sh", "full", ".", "s2s", **flags)
    assert len(events(flagship, "start")) == 1
    for event, update in (("full_sources", 6), ("end", 9)):
        assert [events(run, event)[0]["update"] for run in (flagship, baseline)] == [update, update]
    assert json.loads((baseline / "test.json").read_text())["count"] == 12
    figures = runpy.run_path(str(RECIPES / "results/collect.py"))["collect"](tmp_path)
    assert "test" in figures["work/full-s2s"] and "test" in figures["work/full/lead"] and "work/lead" not in figures


def test_the_quick_start_takes_a_csv_file(tmp_path):
    subprocess.run([sys.executable, RECIPES / "synthetic_news.py", tmp_path / "news.csv", "40"], check=True)
    shown = recipe(tmp_path, "quickstart.sh", "news.csv").stdout
    assert "  summary: " in shown and "count:2" in shown and "lead" in shown


def test_hulls_run_counter_clockwise_round_all_points():
    hull = runpy.run_path(str(RECIPES / "convex_hull/hull.py"))
    points = torch.rand(50, 7, 2, generator=torch.Generator().manual_seed(0))
    for own, ids in zip(points, hull["hulls"](points), strict=True):
        corners = ids[ids >= FIRST_WORD] - FIRST_WORD
        assert corners[0] == corners[-1] == corners.min() and len(corners.unique()) == len(corners) - 1
        edges, offsets = own[corners].diff(dim=0)[:, None], own - own[corners[:-1], None]
        turns = edges[..., 0] * offsets[..., 1] - edges[..., 1] * offsets[..., 0]
        assert turns.min() > -1e-6 and turns.sum() > 0
    same = hull["same_polygon"]
    assert same([5, 6, 4, 5], [4, 5, 6, 4]) and not same([4, 6, 5, 4], [4, 5, 6, 4])
    model = hull["HullPointer"](8)
    assert model.loss(points).isfinite() and hull["exact_share"](model, points) < 0.5
