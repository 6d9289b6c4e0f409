"""An export's engine against torch's, on tiny untrained models."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from toys import EXAMPLES, WORDS, example, tiny_model, variants

from sumtk.core.errors import SumtkError
from sumtk.data.arrays import pad_rows
from sumtk.data.automaton import BARRED, Automaton
from sumtk.data.vocabulary import EOS, FIRST_WORD
from sumtk.engines.engine import Rules
from sumtk.engines.onnx import network
from sumtk.engines.onnx.export.builder import Builder
from sumtk.engines.onnx.export.writing import WRITERS, export
from sumtk.engines.pytorch.engine import TorchEngine
from sumtk.models.runtime.onnx_graph import Graph, open_session
from sumtk.models.search_options import SearchOptions
from sumtk.summarizing.neural.load_export import load_export
from sumtk.text.pipeline import Pipeline

NO_RULES = Rules(None, None)
SOURCES = [*EXAMPLES, example("h g f e d c b a . a b c x y z")]
MANY_WORDS = WORDS + [f"w{number}" for number in range(150)]  # enough for search to look at groups of columns
EXPORTABLE = [each for each in variants() if each.values[0] in WRITERS]


def exported(model, arch, folder, precision="float32"):
    export(arch, model, Pipeline(), {}, precision, folder / precision)
    return load_export([folder / precision], "cpu", None, None).engine


def engines(folder, arch, **changes):
    model = tiny_model(arch, **changes).float()
    if arch not in ("t5", "bart"):
        with torch.no_grad():
            model.head.bias[EOS] += 1.5  # so that summaries end at many lengths
    return exported(model, arch, folder), TorchEngine([model], torch.device("cpu"))


def search(engine, rules=NO_RULES, sources=SOURCES, **options):
    return engine.search(engine.batcher(sources), SearchOptions(**options), rules, range(len(sources)))


def assert_same(found, expected):
    for ours, theirs in zip(found.hypotheses, expected.hypotheses, strict=True):
        assert [(each.ids, each.cut) for each in ours] == [(each.ids, each.cut) for each in theirs]
        for name in ("log_prob", "score"):
            assert [getattr(each, name) for each in ours] == pytest.approx(
                [getattr(each, name) for each in theirs], abs=1e-3
            )


@pytest.mark.parametrize(("arch", "changes"), EXPORTABLE)
def test_an_export_searches_and_attends_as_its_model_does(tmp_path, arch, changes):
    ours, theirs = engines(tmp_path, arch, **changes)
    for shortlist in (0, 3):
        found, expected = (search(each, beam=3, nbest=3, max_len=6, shortlist=shortlist) for each in (ours, theirs))
        assert_same(found, expected)

    rows = [0, 3]
    summaries = pad_rows([each.ids for row in rows for each in found.hypotheses[row][:2]])
    for got, wanted in zip(found.replay(rows, summaries), expected.replay(rows, summaries), strict=True):
        assert (got is None) == (wanted is None)
        if got is not None:
            np.testing.assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize("options", [{"beam": 5, "nbest": 5}, {"sampling": True, "nbest": 3}], ids=["beam", "sampling"])
def test_a_history_outgrows_its_slots_while_sources_leave(tmp_path, options):
    ours, theirs = engines(tmp_path, "transformer")
    size = len(ours.batcher.vocabulary)
    countdown = np.array([[BARRED], *([state] for state in range(30))])  # each state allows one token fewer
    rules = Rules(automaton=Automaton(np.zeros(size, int), countdown, np.array([9, 30, 4, 21])))
    found, expected = (search(each, rules, min_len=25, max_len=30, **options) for each in (ours, theirs))
    assert_same(found, expected)
    assert len({len(own[0].ids) for own in found.hypotheses}) == len(SOURCES)


@pytest.mark.parametrize("arch", ["pointer_generator", "cross_s2s", "t5", "bart"])
def test_encoding_in_groups_changes_nothing(tmp_path, monkeypatch, arch):
    ours, _ = engines(tmp_path, arch)
    together = search(ours, beam=3, max_len=6)
    monkeypatch.setattr(network, "_ENCODED_TOGETHER", 1)
    assert_same(search(ours, beam=3, max_len=6), together)


@pytest.fixture(scope="module")
def copying(tmp_path_factory):
    return engines(tmp_path_factory.mktemp("export"), "cross_s2s", copy=True, words=MANY_WORDS, stir=0.5)


@pytest.mark.parametrize("shortlist", [0, 40])
@pytest.mark.parametrize(
    "options",
    [
        {"beam": 1},
        {"beam": 5, "nbest": 5},
        {"beam": 4, "nbest": 4, "early_stopping": True, "lenpen": 2},
        {"beam": 4, "nbest": 4, "lenpen": 0.6, "lenpen_offset": 5, "min_len": 4},
        {"beam": 4, "nbest": 2, "min_len": 7, "no_repeat_ngram_size": 1},
        {"beam": 4, "nbest": 2, "min_len": 7, "no_repeat_ngram_size": 2, "unkpen": -3},
        {"beam": 4, "nbest": 2, "min_len": 5, "extractive_weights": (0.5, 1, 2, -1)},
        {"beam": 4, "nbest": 4, "min_len": 5, "extractive_weights": (0.5, 2, 0, 0)},
        {"beam": 300, "nbest": 3, "max_len": 2},
        {"min_len": 0, "lenpen": 0},
        {"sampling": True, "nbest": 3, "seed": 4},
        {"sampling": True, "nbest": 2, "sampling_topk": 5, "temperature": 2},
        {"sampling": True, "nbest": 2, "sampling_topp": 0.7, "no_repeat_ngram_size": 1},
    ],
    ids=str,
)
def test_every_option_acts_as_in_torch(copying, options, shortlist):
    assert_same(*(search(each, **{"max_len": 8, "shortlist": shortlist} | options) for each in copying))


@pytest.mark.parametrize("shortlist", [0, 40])
@pytest.mark.parametrize("sampling", [False, True])
def test_barred_words_and_dead_ends_act_as_in_torch(copying, shortlist, sampling):
    size = len(copying[0].batcher.vocabulary)
    classes = np.arange(size) % 2
    # From state 1, even and odd ids take turns. From state 3, two tokens may be written and then none.
    transitions = np.array([[BARRED, BARRED], [2, BARRED], [BARRED, 1], [4, BARRED], [5, BARRED], [BARRED, BARRED]])
    barred = pad_rows([[FIRST_WORD, FIRST_WORD + 2, size + 2], [], [FIRST_WORD + 4], []])
    rules = Rules(barred, Automaton(classes, transitions, np.array([1, 2, 3, 5])))
    found, expected = (
        search(each, rules, nbest=2, max_len=8, shortlist=shortlist, sampling=sampling) for each in copying
    )
    assert_same(found, expected)
    assert [len(own[0].ids) for own in found.hypotheses[2:]] == [2, 0]


@pytest.mark.parametrize("arch", WRITERS)
def test_int8_is_near_float32_and_does_not_depend_on_the_batch(tmp_path, arch):
    sizes = {} if arch in ("t5", "bart") else {"embed_dim": 32, "hidden_dim": 32, "copy": True}
    model = tiny_model(arch, words=MANY_WORDS, stir=0.05, **sizes).float()
    exact, rounded = (exported(model, arch, tmp_path, precision) for precision in ("float32", "int8"))

    first, near = (search(each, beam=1, max_len=1).hypotheses for each in (exact, rounded))
    assert [own[0].log_prob for own in near] == pytest.approx([own[0].log_prob for own in first], abs=0.1)
    assert [own[0].log_prob for own in near] != pytest.approx([own[0].log_prob for own in first], abs=1e-5)

    together = search(rounded, beam=3, max_len=6).hypotheses
    for source, (best,) in zip(SOURCES, together, strict=True):
        ((alone,),) = search(rounded, sources=[source], beam=3, max_len=6).hypotheses
        assert alone.ids == best.ids
        assert alone.log_prob == pytest.approx(best.log_prob, abs=1e-4)


def test_a_pretrained_models_products_bear_a_few_huge_features():
    generator = torch.Generator().manual_seed(0)
    sizes = torch.ones(128)
    sizes[[5, 70]] = 100
    weight = torch.randn(40, 128, generator=generator) / sizes
    rows = torch.randn(10, 128, generator=generator) * sizes

    def error(has_outliers):
        build = Builder(SimpleNamespace(store=lambda array: None), int8=True, has_outliers=has_outliers)
        graph = Graph()
        graph.output("product", build.affine(graph.input("rows", ["N", 128]), weight), ["N", 40])
        (product,) = open_session(graph.serialize(), threads=1).run(None, {"rows": rows.numpy()})
        return np.linalg.norm(product - (rows @ weight.T).numpy())

    assert error(has_outliers=True) < error(has_outliers=False) / 1.5


@pytest.mark.parametrize(
    ("arch", "changes", "name"), [("convs2s", {}, "convs2s"), ("cross_s2s", {"attention": "temporal"}, "Temporal")]
)
def test_what_has_no_graph_is_refused_by_name_and_leaves_nothing(tmp_path, arch, changes, name):
    with pytest.raises(SumtkError, match=f"{name} cannot be exported"):
        exported(tiny_model(arch, **changes).float(), arch, tmp_path)
    assert not list(tmp_path.iterdir())
