"""The beam step as a GPU wants it: few operations, fixed shapes, and replayed as a graph."""

import runpy

import numpy as np
import places
import pytest
import torch
from recording import DEVICES, count_graphs, variants_on_devices
from toys import EXAMPLES, batch_of, example, tiny_model, variants

from sumtk.data.arrays import bucketed, pad_rows
from sumtk.data.automaton import Automaton
from sumtk.data.batch import Batch
from sumtk.data.plan import bucket
from sumtk.data.vocabulary import EOS
from sumtk.engines.engine import Rules
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.pytorch.graphed import SearchGraphs
from sumtk.engines.pytorch.language_model import Matched
from sumtk.engines.pytorch.searching import search
from sumtk.engines.search.beam import beam_step, first_step
from sumtk.engines.search.budget import Budget
from sumtk.engines.search.constraints import MinimumLength, NoRepeatedNgram, constraints_for
from sumtk.engines.search.decoding import Constraint
from sumtk.models.history import reserve
from sumtk.models.runtime import cuda_graphs as graphs
from sumtk.models.runtime.capture import CaptureFailed
from sumtk.models.runtime.cuda_graphs import signature
from sumtk.models.search_options import SearchOptions

# Three batches whose sources differ in words and lengths, and pad to one bucket.
BATCHES = [
    [example("a b x c . d"), example("c")],
    [example("e z e . a f"), example("h g y")],
    [example("g"), example("y . b y")],
]


@pytest.mark.parametrize("arch", ["s2s", "cross_s2s", "transformer"])
def test_the_bookkeeping_of_a_step_takes_at_most_35_operations(arch):
    count = runpy.run_path(str(places.ROOT / "recipes/benchmark/operations.py"))["count"]
    assert 15 < count(arch).bookkeeping < count(arch, constraints=[NoRepeatedNgram(3)]).bookkeeping <= 35


@pytest.mark.parametrize(("arch", "changes"), list(variants()))
@torch.no_grad()
def test_a_beam_step_keeps_its_shapes_and_reads_no_value(arch, changes):
    """Tensors on the meta device have shapes and no values, so reading one is an error."""
    model = tiny_model(arch, **changes).float().to("meta")
    memory = model.encode(batch_of(model))
    options = SearchOptions(min_len=2, unkpen=1, no_repeat_ngram_size=2, extractive_weights=(1, 1, 1, 1))
    table = np.ones((3, 3), np.int64)
    budget = Budget(table, np.ones((3, 99, 3), np.int64), np.ones((3, 9), np.float32), table[0], table[0])
    rules = Rules(table, Automaton(table[0], table, table[0]), budget)
    constraints = constraints_for(options, rules, model.vocabulary, memory.ids)
    ensemble = Ensemble([model], [memory], constraints)
    before = reserve(first_step(ensemble, 2, 6)[0], 5)
    assert signature(beam_step(ensemble, before, 2)[0]) == signature(before)


@torch.inference_mode()
def compare(models, device, batches=BATCHES, constraints=lambda number: [], rules=lambda number: None, **options):
    """Search each batch with one cache of graphs, and without."""
    models = [model.to(device) for model in models]
    cache = SearchGraphs(torch.device(device))
    options = {"beam": 3, "nbest": 3, "max_len": 6} | options
    for number, examples in enumerate(batches):
        arrays = models[0].batcher().arrays(examples)
        found = []
        for graphed in (False, True):
            batch = Batch.from_arrays(bucketed(arrays) if graphed else arrays).to(device)
            memories = [model.encode(batch) for model in models]
            chosen = SearchOptions(**options, cuda_graphs=graphed)
            hypotheses = search(models, memories, chosen, rules=rules(number), extra=constraints(number), graphs=cache)
            found.append([each for own in hypotheses for each in own])
        assert [(each.ids, each.cut) for each in found[1]] == [(each.ids, each.cut) for each in found[0]]
        assert [each.score for each in found[1]] == pytest.approx([each.score for each in found[0]], abs=1e-5)


@pytest.mark.parametrize(("arch", "changes", "device"), list(variants_on_devices()))
def test_graphs_find_what_the_plain_search_does(arch, changes, device, monkeypatch, caplog):
    replays = count_graphs(monkeypatch, device)
    compare([tiny_model(arch, **changes)], device, [BATCHES[0], BATCHES[0], BATCHES[1]], beam=2, nbest=2, max_len=4)
    assert replays == [2, 5] and not caplog.text


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shortlist", [0, 3])
def test_each_batch_brings_its_own_constraints_to_the_same_graphs(shortlist, device, monkeypatch):
    def rules(number):
        transitions = np.ones((5 + number, 13), np.int32)
        transitions[:, 8 + number] = 0
        automaton = Automaton(np.arange(13), transitions, np.array([1, 2]))
        return Rules(pad_rows([[4, 5, 6, 7][: 3 + number % 2], [4 + number]]), automaton)

    replays = count_graphs(monkeypatch, device)
    models = [tiny_model("cross_s2s", copy=True, stir=0.6), tiny_model("transformer")]
    for model in models:
        model.head.bias.data[EOS] += 1.5  # so that sources finish at different steps
    options = {"no_repeat_ngram_size": 2, "extractive_weights": (1, 1, 1, -1), "unkpen": 1, "min_len": 2}
    compare(models, device, rules=rules, shortlist=shortlist, **options)
    assert len(replays) == 2 and replays[0] == 2


@pytest.mark.parametrize("device", DEVICES)
def test_repeats_are_blocked_inside_the_graphs(device, monkeypatch, caplog):
    replays = count_graphs(monkeypatch, device)
    compare([tiny_model("t5")], device, [BATCHES[0]] * 2, block_repeats=True, no_repeat_ngram_size=2)
    assert len(replays) == 2 and not caplog.text


@pytest.mark.parametrize("device", DEVICES)
def test_a_language_model_runs_inside_the_graphs(device, monkeypatch):
    replays = count_graphs(monkeypatch, device)
    model = tiny_model("s2s")
    matched = Matched(tiny_model("lm").to(device), model.vocabulary, torch.device(device))
    batches = [Batch.from_arrays(bucketed(model.batcher().arrays(examples))) for examples in BATCHES]
    compare([model], device, constraints=lambda number: [matched.constraint(batches[number], 0.5)])
    assert len(replays) == 2


@pytest.mark.parametrize("device", DEVICES)
def test_a_cache_that_gets_more_room_gets_another_graph(device, monkeypatch):
    replays = count_graphs(monkeypatch, device)
    monkeypatch.setattr("sumtk.engines.pytorch.beam._STEPS_RESERVED", 4)
    compare([tiny_model("transformer")], device, min_len=9, max_len=9)
    assert replays == [2, 7, 7]


def test_other_options_and_shapes_get_other_graphs_until_the_cache_is_full(monkeypatch):
    replays = count_graphs(monkeypatch, "cpu")
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 5)
    batches = [BATCHES[0]] * 4 + [EXAMPLES] * 2 + [EXAMPLES[:1]] * 2
    compare([tiny_model("s2s")], "cpu", batches, lambda number: [MinimumLength(2 if number < 2 else 4)])
    assert len(replays) == 5


def test_a_capture_that_cuda_refuses_is_tried_once_and_the_search_goes_on(monkeypatch, caplog):
    tries = []

    def refuse(recorder, function):
        tries.append(function)
        raise CaptureFailed("no reason")

    count_graphs(monkeypatch, "cpu")
    monkeypatch.setattr(graphs.Recorder, "capture", refuse)
    compare([tiny_model("s2s")], "cpu", BATCHES * 2)
    assert len(tries) == 1
    assert caplog.text.count("a capture failed (no reason)") == 1


class Counting(Constraint):
    def __init__(self):
        self.steps = 0

    def apply(self, step, state):
        self.steps += 1
        step.log_probs[:, 4 + self.steps % 3] = -torch.inf


class Growing(Constraint):
    def apply(self, step, state):
        return step.last if state is None else torch.cat([state, step.last], dim=1)


class Reading(Constraint):
    def apply(self, step, state):
        step.log_probs[:, 4 + int(step.length)] = -torch.inf


class Calling(Constraint):
    def __init__(self, function):
        self.function = function

    def apply(self, step, state):
        step.log_probs[:, 4] -= self.function(1)


class Copying(Constraint):
    def apply(self, step, state):
        step.log_probs[:, 4:6] += step.log_probs.new_tensor([1.0, 2.0])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (Counting, "changes its own attributes"),
        (Growing, "changes shape"),
        (Reading, "reads values back"),
        (Copying, "copies between the host and the device"),
        (lambda: Calling(abs), "depends on a builtin_function"),
    ],
)
def test_what_cannot_be_captured_falls_back_with_one_notice(make, reason, device, monkeypatch, caplog):
    count_graphs(monkeypatch, device)
    compare([tiny_model("s2s")], device, constraints=lambda number: [make()])
    assert caplog.text.count("CUDA graphs are not used") == 1 and reason in caplog.text


def test_buckets():
    assert [bucket(length, 8) for length in (1, 8, 9, 64, 65, 400, 512)] == [8, 8, 16, 64, 80, 448, 512]
    assert [bucket(length, 8, limit=20) for length in (15, 17, 23)] == [16, 20, 23]


@pytest.mark.parametrize("device", DEVICES)
def test_generate(sumtk, trained, corpus, device, monkeypatch):
    command = "generate", trained, "--input", corpus.parent / "pairs/valid.src", "--batch-size", 1, "--device", device
    if device == "cpu":
        assert "--cuda-graphs needs a CUDA GPU" in sumtk(*command, "--cuda-graphs", fails=True).err
    replays = count_graphs(monkeypatch, device)
    assert sumtk(*command, "--cuda-graphs").out == sumtk(*command).out
    assert replays[0] > 1
