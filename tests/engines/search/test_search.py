import itertools
import math
from collections import Counter

import numpy as np
import pytest
import torch
from toys import EXAMPLES, batch_of, distributions, example, tiny_model

from sumtk.data.batch import pad
from sumtk.data.vocabulary import BOS, EOS, PAD, UNK, Vocabulary
from sumtk.engines.pytorch.beam import beam_search
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.pytorch.searching import replay, search
from sumtk.engines.pytorch.top_k import top_k
from sumtk.engines.search.constraints import Barred, MinimumLength, NoRepeatedNgram
from sumtk.engines.search.decoding import Step
from sumtk.engines.search.extractive import Extractive
from sumtk.models.base import Memory, Model, Output
from sumtk.models.columns import Columns
from sumtk.models.heads import SoftmaxHead
from sumtk.models.search_options import SearchOptions
from sumtk.training import mert


class Scripted(Model):
    """The next token's probabilities are a table's row for the last token. `$` is EOS, and `^` the start."""

    def __init__(self, table, words="abcd"):
        super().__init__(None, Vocabulary(list(words)))
        size, ids = len(self.vocabulary), self.vocabulary.ids | {"^": BOS, "$": EOS}
        self.head = SoftmaxHead(size, size)
        self.head.weight.data = torch.eye(size)
        self.table = torch.full((size, size), -1e30)
        for last, row in ids.items():
            for word, probability in table.get(last, table.get("*", {"$": 1})).items():
                self.table[row, ids[word]] = math.log(probability)

    def encode(self, batch):
        return Memory(batch.source, batch.mask, None)

    def decode(self, tokens, memory, state):
        return Output(self.table[tokens]), None


def find(models, examples=EXAMPLES, extra=(), **options):
    models = models if isinstance(models, list) else [models]
    batch = batch_of(models[0], examples)
    return search(models, [model.encode(batch) for model in models], SearchOptions(**options), extra=extra)


def texts(model, **options):
    return [
        " ".join(model.vocabulary.spellings[at] for at in each.ids) for each in find(model, EXAMPLES[:1], **options)[0]
    ]


def same(first, second):
    flat = [[each for own in found for each in own] for found in (first, second)]
    assert [each.ids for each in flat[0]] == [each.ids for each in flat[1]]
    assert [each.score for each in flat[0]] == pytest.approx([each.score for each in flat[1]])


@pytest.mark.parametrize("arch", ["cross_s2s", "transformer", "convs2s", "drgd"])
@pytest.mark.parametrize("lenpen", [0, 1])
def test_a_wide_beam_equals_exhaustive_search(arch, lenpen):
    model, pair = tiny_model(arch, words=["a", "b"], copy=True), [example("a x", "a")]
    memory, scored = model.encode(batch_of(model, pair)), []
    for length in range(1, 4):
        for words in itertools.product([UNK, 4, 5, 7], repeat=length):
            ids = pad([[*words, EOS][:3]])
            total = distributions(model, replay(model, memory, ids), memory).gather(2, ids[..., None]).sum()
            scored.append((total.item() / ids.numel() ** lenpen, list(words)))
    found = find(model, pair, beam=100, nbest=100, max_len=3, lenpen=lenpen)[0]
    assert [each.ids for each in found] == [words for _, words in sorted(scored, reverse=True)]


def test_beam_one_is_greedy_and_a_wider_beam_looks_further():
    model = Scripted({"^": {"a": 0.6, "b": 0.4}, "a": {"c": 0.4, "$": 0.35, "d": 0.25}})
    assert texts(model, beam=1, lenpen=0) == ["a c"]
    assert texts(model, beam=2, lenpen=0) == ["b"]


def test_the_length_penalty_by_hand():
    model = Scripted({"^": {"a": 0.55, "b": 0.45}, "b": {"c": 1}})
    assert (texts(model, lenpen=0), texts(model, lenpen=1)) == (["a"], ["b c"])
    scores = [each.score for each in find(model, lenpen=2, lenpen_offset=5, nbest=2)[0]]
    assert scores == pytest.approx([math.log(0.55) / (7 / 6) ** 2, math.log(0.45) / (8 / 6) ** 2])


def test_of_equal_scores_the_first_to_finish_wins():
    model = Scripted({"^": {"a": 0.5, "b": 0.5}, "a": {"c": 1}})
    assert texts(model, beam=2, nbest=2, lenpen=0) == ["b", "a c"]


def test_length_limits():
    eager, endless = Scripted({"*": {"$": 0.99, "a": 0.01}}), Scripted({"*": {"a": 1}})
    assert [texts(eager), texts(eager, min_len=0), texts(eager, min_len=3)] == [["a"], [""], ["a a a"]]
    steps = []
    endless.head.log_probs = lambda *given, real=endless.head.log_probs: steps.append(1) or real(*given)
    assert find(endless, max_len=4)[0][0] == ([4] * 4, 0, 0, True)
    assert len(steps) == 4


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("sampling", [False, True])
def test_blocking_never_repeats_and_ends_when_nothing_is_allowed(size, sampling):
    model = tiny_model("s2s", words=list("abcd"))  # five words, with UNK
    for (found,) in find(model, min_len=200, max_len=200, no_repeat_ngram_size=size, sampling=sampling):
        ngrams = [tuple(found.ids[at : at + size]) for at in range(len(found.ids) - size + 1)]
        assert len(set(ngrams)) == len(ngrams) >= 5
        assert found.cut and math.isfinite(found.score) and not {PAD, BOS, EOS} & set(found.ids)


def test_blocking_lets_sentence_marks_recur():
    table = {"^": {"<t>": 1}, "<t>": {"a": 1}, "a": {"</t>": 1}, "</t>": {"<t>": 1}}
    model = Scripted(table, ["a", "<t>", "</t>"])
    assert texts(model, no_repeat_ngram_size=3, max_len=9) == [" ".join(["<t> a </t>"] * 3)]


def test_an_unfinished_summary_is_compared_after_its_length_penalty():
    # When "a" and "a b" have ended, "a b c" is behind "a" in log-probability, and ahead of it for each token.
    model = Scripted({"^": {"a": 1}, "a": {"b": 0.55, "$": 0.45}, "b": {"c": 0.7, "$": 0.3}})
    assert texts(model, beam=2, lenpen=1) == ["a b c"]


def test_early_stopping_does_not_wait_for_a_better_unfinished_summary():
    model = Scripted({"^": {"a": 1}, "a": {"b": 0.8, "$": 0.2}, "b": {"c": 0.8, "$": 0.2}})
    assert texts(model, beam=2, lenpen=0) == ["a b c"]
    assert texts(model, beam=2, lenpen=0, early_stopping=True) == ["a"]


@pytest.mark.parametrize("arch", ["transformer", "intra_attention"])
@torch.no_grad()
def test_fixed_shapes_reserve_more_room_and_leave_finished_sources_alone(arch):
    model = tiny_model(arch, words=list("abcd"))
    memory, options = model.encode(batch_of(model)), SearchOptions(beam=2, nbest=2, max_len=70)
    # Without repeats and without EOS, sources run out of words, each at a step of its own.
    for constraints in ([MinimumLength(70)], [MinimumLength(70), NoRepeatedNgram(1), Barred(pad([[], [4], [4, 5]]))]):
        same(*(beam_search(Ensemble([model], [memory], constraints), options, fixed) for fixed in (True, False)))


def test_barred_words_go_by_source():
    found = find(Scripted({"^": {"a": 0.5, "b": 0.3, "c": 0.2}}), extra=[Barred(pad([[], [4], [4, 5]]))])
    assert [own[0].ids for own in found] == [[4], [5], [6]]


@pytest.mark.parametrize(
    "options", [{}, {"shortlist": 3}, {"extractive_weights": (1, 1, 1, -1)}, {"no_repeat_ngram_size": 2}]
)
@pytest.mark.parametrize("copy", [False, True])
def test_neighbours_and_nbest_change_nothing(options, copy):
    model, options = tiny_model("cross_s2s", copy=copy, stir=0.6), {"beam": 5, "max_len": 12, "lenpen": 0.7, **options}
    model.head.bias.data[EOS] += 1.5  # so that sources finish at different steps
    together = find(model, nbest=5, **options)
    same(together, [find(model, [each], nbest=5, **options)[0] for each in EXAMPLES])
    same([own[:1] for own in together], find(model, **options))


@pytest.mark.parametrize("copy", [False, True])
def test_a_shortlist_is_the_softmax_over_frequent_and_source_words(copy):
    model, pair = tiny_model("s2s", copy=copy), [example("g a x g", "a")]
    short = find(model, pair, shortlist=3, nbest=5, max_len=4)
    for word in "cdefh":  # the frequent words are ".", "a" and "b"
        model.head.bias.data[model.vocabulary.ids[word]] = -torch.inf
    same(short, find(model, pair, nbest=5, max_len=4))


@pytest.mark.parametrize("arch", ["s2s", "pointer_generator", "pointer_net"])
def test_an_ensemble_of_a_model_with_itself_is_that_model(arch):
    model = tiny_model(arch)
    same(find([model, model], nbest=3, max_len=5), find(model, nbest=3, max_len=5))


def test_an_ensemble_averages_probabilities_across_kinds_of_head():
    models = [
        tiny_model("transformer"),
        tiny_model("pointer_generator", attention="coverage"),
        tiny_model("pointer_net"),
    ]
    each = [
        {tuple(one.ids): math.exp(one.log_prob) for one in find(m, beam=30, nbest=30, max_len=1)[0]} for m in models
    ]
    for found in find(models, beam=30, nbest=30, max_len=1)[0]:
        assert math.exp(found.log_prob) == pytest.approx(sum(own.get(tuple(found.ids), 0) for own in each) / 3)


@pytest.mark.parametrize("width", [5, 64 * 60, 64 * 60 + 17])
def test_top_k_by_blocks_equals_topk(width):
    scores = torch.randn(6, width, generator=torch.Generator().manual_seed(0))
    scores[0, -1], scores[1, :4] = 9, torch.tensor([7.0, 8, 9, 10])
    assert torch.equal(top_k(scores, 13)[1], scores.topk(min(13, width))[1])


class TestSampling:
    @pytest.mark.parametrize(
        ("options", "expected"),
        [
            ({}, [0.6, 0.3, 0.1]),
            ({"temperature": 0.5}, [36 / 46, 9 / 46, 1 / 46]),
            ({"sampling_topk": 2}, [2 / 3, 1 / 3, 0]),
            ({"sampling_topp": 0.7}, [2 / 3, 1 / 3, 0]),
            ({"sampling_topp": 0.5}, [1, 0, 0]),
        ],
    )
    def test_frequencies(self, options, expected):
        model = Scripted({"^": {"b": 0.6, "a": 0.3, "c": 0.1}})
        counts = Counter(texts(model, sampling=True, nbest=4000, max_len=3, **options))
        assert [counts[word] / 4000 for word in "bac"] == pytest.approx(expected, abs=0.025)

    def test_draws_follow_the_seed_and_not_the_batch(self):
        model, options = tiny_model("pointer_generator"), {"sampling": True, "nbest": 3, "max_len": 20}
        together = find(model, **options)
        same(together[:1], find(model, EXAMPLES[:1], **options))
        assert together != find(model, seed=2, **options)


class TestExtractive:
    def test_features_by_hand(self):
        a, b, c, d = range(4, 8)
        extractive = Extractive(np.array([[d, a, b, c, b, a, UNK, PAD]]), (1, 10, 100, -1000))
        step = Step(np.zeros((1, 8), np.float32), Columns(8), *map(np.array, ([[a, b, PAD]], 2, [[b]], [0])))
        extractive.apply(step, None)
        assert step.log_probs.tolist() == [[0, 0, 0, 0, 1 + 10 - 1000, 1 - 1000, 1 + 10 + 100 - 1000, 1 - 1000]]
        assert extractive.totals(np.array([[a, b, c, UNK]]), np.array([0])).tolist() == [[3, 2, 1, 2]]

    def test_zero_weights_give_the_plain_model_and_bonuses_come_before_pruning(self):
        model = Scripted({"^": {"h": 0.9, "a": 0.1}}, "ah")
        assert texts(model, beam=1, extractive_weights=(0, 0, 0, 0)) == ["h"]
        assert texts(model, beam=1, extractive_weights=(3, 0, 0, 0)) == ["a"]

    @pytest.mark.parametrize("seed", range(3))
    def test_mert_never_loses_and_finds_planted_weights(self, seed):
        random, planted = np.random.default_rng(seed), np.array([2.0, 1.0, -1.0, -0.5])
        lines = [(random.normal(size=8), random.integers(0, 4, (8, 4)).astype(float)) for _ in range(25)]
        pools = [mert.Pool(base, features, base + features @ planted) for base, features in lines]
        weights = mert.optimise(pools, np.zeros(4), random)
        gain, possible = (mert.quality(pools, each) - mert.quality(pools, np.zeros(4)) for each in (weights, planted))
        assert gain > 0.98 * possible and weights[3] <= 0
        assert mert.quality(pools, mert.optimise(pools, planted, random)) == mert.quality(pools, planted)
