"""Reading runs in every state, naming them, and what is made of them before a page is written."""

import json
import shutil
from pathlib import Path

import places
import pytest

from sumtk.apps.reports.curves import MOST_POINTS, charts
from sumtk.apps.reports.decoding import Decoding
from sumtk.apps.reports.examples import Marker
from sumtk.apps.reports.runs import Run, read_run
from sumtk.apps.reports.systems import compare_options, name_runs
from sumtk.core.errors import SumtkError

DATA = places.STORED


def step(update, loss):
    return {"event": "train", "update": update, "epoch": 1, "loss": loss}


def points(run):
    return charts([read_run(run)])[0]["lines"][0]["points"]


def test_a_log_may_be_cut_at_any_byte(logged):
    run = logged("run", step(1, 3.0), step(2, 2.0))
    log = run / "log.jsonl"
    whole = log.read_bytes() + '{"event": "valid", "update": 2, "samples": "北京\u2028"}\n'.encode()
    for size in range(len(whole) + 1):
        log.write_bytes(whole[:size])
        found = read_run(run)
        assert found.notes == [] and found.end is None
        assert len(found.train) == sum(f'"loss": {loss}}}'.encode() in whole[:size] for loss in (3.0, 2.0))
    assert len(found.valid) == 1


def test_a_damaged_line_is_named_and_the_rest_is_shown(sumtk, logged):
    run = logged("run", step(1, 3.0), [1], {"event": "train"}, step(2, 2.0))
    assert "2 damaged line(s) of log.jsonl, first line 3" in sumtk("report", run).err
    assert "first line 3" in Path("report.html").read_text()
    assert points(run) == [(1, 3.0), (2, 2.0)]


def test_a_resumed_run_is_one_curve_without_what_was_lost(logged):
    again = {"event": "start", "update": 2, "parameters": 10, "options": {"lr": 0.1}}
    end = {"event": "end", "update": 3, "reason": "it was told to"}
    run = logged("run", step(1, 4.0), step(2, 3.0), step(3, 9.0), end, again, step(3, 2.0), step(4, 1.0), lr=0.5)
    assert points(run) == [(1, 4.0), (2, 3.0), (3, 2.0), (4, 1.0)]
    found = read_run(run)
    assert found.resumed_at == [2] and found.end is None and found.options["lr"] == 0.1


def test_a_long_curve_keeps_its_ends_its_spikes_and_its_breaks(logged):
    special = {1234: 99.0, 2345: 0.001, 3456: None, 4567: float("nan")}
    kept = points(logged("run", *(step(at, special.get(at, 5 - at / 10_000)) for at in range(1, 8001))))
    assert len(kept) <= MOST_POINTS + 2
    assert {(1, 4.9999), (1234, 99.0), (2345, 0.001), (3456, None), (4567, None), (8000, 4.2)} <= set(kept)


def named(options_by_path, group_seeds=True):
    runs = [Run(Path(path), options=options) for path, options in options_by_path.items()]
    name_runs(runs, None, group_seeds)
    return runs


@pytest.mark.parametrize("form", ["runs/{}-seed{}", "runs/{}/{}", "{}_s{}", "/x/{}.1{}/checkpoints", "{}seed{}"])
def test_seeds_are_found_by_their_options_and_named_by_their_paths(form):
    systems = ("s2s", "s2s-vib", "t5")
    runs = named({form.format(name, seed): {"arch": name, "seed": seed} for name in systems for seed in (1, 2)})
    assert [run.name for run in runs] == [name for name in systems for _ in (1, 2)]


@pytest.mark.parametrize(
    ("paths", "name"),
    [
        ("dropout-0.3 dropout-0.3-seed2", "dropout-0.3"),
        ("dropout-0.3-seed2 dropout-0.3", "dropout-0.3"),
        ("dropout-0.3/model dropout-0.3-seed2/model", "dropout-0.3"),
        ("lr-1e-3-s11 lr-1e-3-s12", "lr-1e-3"),
        ("layers_2 layers_2_run2 layers_2_run3", "layers_2"),
        ("base base2", "base"),
        ("size-s size-s-2", "size-s"),
        ("size-s-1 size-s-2", "size-s"),
        ("long-run long-run-again", "long-run"),
        ("abs+-1 abs+-2", "abs+"),
        ("s2s-again s2s-another", "s2s"),
        ("t5_Seed=1 t5_Seed=2", "t5"),
    ],
)
def test_a_systems_name_loses_its_seed_and_nothing_else(paths, name):
    runs = named({path: {"seed": seed} for seed, path in enumerate(paths.split())})
    assert {run.name for run in runs} == {name}


def test_systems_never_come_to_share_a_name_by_chance():
    runs = named({f"run{at}": {"lr": at // 2, "seed": at % 2} for at in range(4)})
    assert runs[0].name == runs[1].name != runs[2].name == runs[3].name
    assert [run.name for run in named({"x/a/run": {}, "x/b/run": {}}, group_seeds=False)] == ["a/run", "b/run"]
    assert [run.name for run in named({"a": {}, "/b": {}}, group_seeds=False)] == ["a", "/b"]
    with pytest.raises(SumtkError, match="share a seed"):
        named({"a": {"seed": 1}, "b": {"seed": 1}})


def test_runs_on_other_data_or_from_other_models_are_no_seeds_of_one_system(logged):
    def start(folder, seed, **more):
        first = {"event": "start", "update": 0, "options": {"seed": seed}, "corpus_hash": "news"} | more
        return read_run(logged(folder, first, first | {"update": 5, "init_from": None}))

    runs = [start("a-1", 1, init_from="base"), start("a-2", 2, init_from="base"), start("a-3", 3, init_from="large")]
    name_runs(runs, None, group_seeds=True)
    assert [run.name for run in runs] == ["a", "a", "a-3"]
    assert ["a-3", "3", "large"] in compare_options(runs)[0].rows
    with pytest.raises(SumtkError, match="differ in their corpus"):
        name_runs([start("b-1", 1), start("b-2", 2, corpus_hash="mail")], None, group_seeds=True)


def test_only_the_options_that_differ_are_compared():
    first = {"lr": 0.1, "copy": True, "criterion": ["vib"], "layers": 2}
    differing, shared = compare_options(named({"a": first, "b": {"lr": 0.1, "copy": False, "criterion": []}}))
    assert differing.header == ["", "a", "b"]
    assert differing.rows == [["--copy", "on", "off"], ["--criterion", "vib", "none"], ["--layers", "2", "–"]]
    assert shared == {"--lr": "0.1"}


@pytest.mark.parametrize(
    ("source", "summary", "marked"),
    [
        ("Acme buys Zenith for 1,200 dollars.", "ACME sells Zenith for 1200", [("word", "sells")]),
        ("It rose 4.5 percent in 2019.", "rose 5 percent in 2019", [("number", "5 percent")]),
        ("It left at 18:34 on the 3rd.", "left 3rd at 18 : 35", [("number", "18 : 35")]),
        ("up #.# percent", "up #.# or ##", [("word", "or"), ("number", "##")]),
        ("北京11月26日下雪", "𠮷北京26月11日", [("word", "𠮷"), ("number", "26月11")]),
        ("Die Straße, cafe\u0301", "STRASSE café <b>", [("word", "b")]),
    ],
)
def test_what_the_source_lacks_is_marked(source, summary, marked):
    pieces = Marker(source, "en").pieces(summary)
    assert [piece for piece in pieces if isinstance(piece, tuple)] == marked
    assert "".join(piece if isinstance(piece, str) else piece[1] for piece in pieces) == summary


def test_a_model_is_loaded_again_only_if_the_run_saved_meanwhile(tmp_path):
    run = Run(Path(shutil.copytree(DATA / "format-2/run", tmp_path / "run")))
    header = run.path / "last/model.json"
    attempts = []

    def load(folder):
        attempts.append(folder)
        if len(attempts) == 1:
            header.write_text(json.dumps(json.loads(header.read_text())))
        raise SumtkError(f"attempt {len(attempts)}")

    with pytest.raises(SumtkError, match="attempt 2"):
        Decoding(load, lambda summarizer: [], 0, {}).summaries(run)
