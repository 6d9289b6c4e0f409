import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import WORDS, tiny_model

from sumtk.data.vocabulary import EOS, PAD
from sumtk.engines.pytorch.engine import TorchEngine
from sumtk.engines.search.budget import WithinBudget
from sumtk.engines.search.decoding import Step
from sumtk.models.columns import Columns
from sumtk.summarizing import Summarizer
from sumtk.summarizing.backend import Request
from sumtk.summarizing.limits import Limit, within_limit
from sumtk.summarizing.neural.backend import NeuralBackend
from sumtk.summarizing.neural.budgeting import Budgeting
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summary, Trace
from sumtk.text.pipeline import Pipeline

CPU = torch.device("cpu")
TEXTS = ["A b Zebra-crossing c, 12,500 d. Extraordinary e 3.5 f.", "c", "", "e Antidisestablishment e. A 1987 f"]


def summarizer_of(arch, pipeline, words=WORDS, **changes):
    model = tiny_model(arch, words, **changes).float()
    pipeline = pipeline or model.text.pipeline
    defaults = {"min_len": 12, "max_len": 16, "max_source_len": 60}
    return Summarizer(NeuralBackend(TorchEngine([model], CPU), pipeline, defaults))


def results(summarizer, texts, traces=False, **options):
    return list(summarizer.results(texts, summarizer.options(options), traces))


@pytest.mark.parametrize(
    ("arch", "pipeline", "changes"),
    [
        ("cross_s2s", Pipeline(), {"copy": True, "words": [*WORDS, "##,###", "####", ",", "<t>", "</t>"]}),
        ("s2s", Pipeline(), {}),  # it writes unknown words, which become the input's
        ("s2s", Pipeline(tokenizer="none"), {"words": [*WORDS, "<t>", "</t>"]}),
        ("s2s", Pipeline(tokenizer="char"), {"words": [*WORDS, "▁"]}),
        ("pointer_net", Pipeline(), {}),
        ("bert_abs", Pipeline(), {"words": ["abc", "de", "."]}),
        ("t5", None, {}),
        ("bart", None, {}),
    ],
)
def test_the_limit_holds_for_the_finished_text_of_every_kind_of_model(arch, pipeline, changes):
    summarizer = summarizer_of(arch, pipeline, **changes)
    unlimited = summarizer.summarize(TEXTS)
    assert max(map(len, unlimited)) > 9
    assert summarizer.summarize(TEXTS, max_words=50, max_chars=900) == unlimited
    for limit in ({"max_words": 1}, {"max_chars": 9, "beam": 1}, {"max_words": 3, "max_chars": 14, "sampling": True}):
        for result in results(summarizer, TEXTS, traces=True, nbest=2 if "sampling" in limit else 1, **limit):
            for summary in result.summaries:
                assert len(summary.text.split()) <= limit.get("max_words", 99)
                assert len(summary.text) <= limit.get("max_chars", 999)
                assert bool(summary.text) == bool(result.source.tokens)


def test_search_finds_an_end_whatever_the_batch_and_scores_it_as_the_model_does():
    summarizer = summarizer_of("cross_s2s", Pipeline(tokenizer="none"), words=list("abcdefgh"), copy=True)
    texts = ["a b x c d", "c", "e z e a f"]
    found = [each.summaries[0] for each in results(summarizer, texts, max_words=4)]
    assert [each.text for each in found] == summarizer.summarize(texts, max_words=4, batch_size=1)
    model = summarizer.backend.engine.models[0]
    for text, summary in zip(texts, found, strict=True):
        assert not summary.cut and 2 <= len(summary.text.split()) <= 4
        batch = model.batcher()([summarizer.backend.read(Request(text), GenerateOptions()).example])
        memory = model.encode(batch)
        targets = torch.tensor([[*summary.ids, EOS]])
        inputs = torch.cat([batch.inputs[:, :1], targets[:, :-1]], dim=1)
        output = model.decode(inputs, memory, model.start(memory))[0]
        own = model.head.score(output, memory, targets, torch.arange(targets.numel())).target.sum()
        assert summary.log_prob == pytest.approx(own.item(), abs=1e-4)


def test_going_on_costs_ever_more_and_a_closer_gets_it_all_back():
    summarizer = summarizer_of("s2s", Pipeline())
    a, stop = summarizer.backend.vocabulary.ids["a"], summarizer.backend.vocabulary.ids["."]
    arrays = summarizer.backend.arrays([summarizer.backend.pipeline.encode("a b")])
    budget = Budgeting(summarizer.backend.vocabulary, Pipeline(), bare=False).budget(
        arrays, np.array([[2, 10**9]]), [[a]]
    )
    constraint = WithinBudget(budget)

    def total(*ids):
        state, last, gained = None, PAD, 0.0
        for length, id in enumerate(ids):
            log_probs = np.zeros((1, len(summarizer.backend.vocabulary)), np.float32)
            hypothesis = np.zeros((1, 9)), np.array(length), np.array([[last]]), np.array([0])
            state = constraint.apply(Step(log_probs, Columns(log_probs.shape[1]), *hypothesis), state)
            gained += log_probs[0, id].item()
            last = id
        return gained

    assert [total(a), total(a, a)] == pytest.approx([-6, -8])
    assert [total(a, EOS), total(a, a, stop), total(a, stop, a, stop, EOS)] == pytest.approx([0, 0, 0], abs=1e-5)
    assert total(a, a, stop, stop) == pytest.approx(-12)
    assert total(a, a, a, EOS) == -np.inf


def summary(text, cut=False, trace=None):
    return Summary(text, -1.0, -9.0, cut, [], trace)


def limited(unlimited, options, search_again):
    return within_limit(unlimited, [Limit.of(options)], options, "en", search_again)


def chosen(unlimited, candidates, **limit):
    def search_again(rows, options, rooms):
        return [[summary(text) for text in candidates]]

    (result,) = limited([[summary(unlimited)]], GenerateOptions(**limit), search_again)[0]
    return result.text, result.cut


def test_whole_sentences_come_first_and_then_the_best_proper_end():
    long = "Mr. Lee sold the U.S. firm on Monday. He gave no reason for the sudden sale."
    assert chosen(long, ["Other."], max_words=12) == ("Mr. Lee sold the U.S. firm on Monday.", False)
    assert chosen("<t> a b . </t> <t> c d . </t>", [], max_words=6) == ("<t> a b . </t>", False)
    poor = [
        "Lee sold the firm on Monday to Acme.",
        "Lee sold the.",
        "Lee sold",
        "Lee (the owner.",
        "Lee sold <Acme Motors.",
        "Lee sold,.",
    ]
    assert chosen(long, [*poor, "Lee.", "Lee sold the firm."], max_words=5) == ("Lee sold the firm.", False)
    assert chosen(long, poor, max_words=5) == ("Lee sold the", True)
    assert chosen(long, poor[:1], max_words=3) == ("Mr. Lee sold", True)
    assert chosen("Acme sells its car unit", ["Acme sells its", "Acme sells"], max_words=3) == ("Acme sells", False)


def test_it_searches_again_with_less_room_when_finishing_lengthens_the_text():
    asked = []

    def search_again(rows, options, rooms):
        asked.append(rooms[0, 1])
        return [[summary("x" * (rooms[0, 1] + 3))]]

    assert limited([[summary("x" * 50)]], GenerateOptions(max_chars=10), search_again)[0][0].text == "x" * 10
    assert asked == [10, 7]


def test_a_trace_is_shortened_with_its_text():
    tokens = ["<t>", "acme", "won", ".", "</t>", "<t>", "zenith", "lost", "badly", ".", "</t>"]
    whole = summary("Acme won. Zenith lost badly.", trace=Trace(tokens, np.ones((1, 11, 4)), [0.5] * 11))
    trace = limited([[whole]], GenerateOptions(max_words=3), None)[0][0].trace
    assert "won" in trace.tokens and "zenith" not in trace.tokens
    assert trace.attention.shape[1] == len(trace.copy_probability) == len(trace.tokens)


@given(st.text("ab .。<t>/\n", max_size=40), st.integers(1, 5), st.integers(1, 20))
def test_the_last_resorts_give_a_start_that_fits(text, words, characters):
    limit = Limit(words, characters)
    text = text.strip()
    for start in (limit.whole_words(text), limit.whole_sentences(text, "en")):
        assert limit.fits(start) and text.startswith(start)
    assert bool(limit.whole_words(text)) == bool(text)


def test_a_fragment_is_marked_and_gets_no_full_stop():
    long = "The harbour authority said on Monday that it will close the northern quay for repairs."
    assert chosen(long, ["The harbour authority said."], max_words=5) == ("The harbour authority said", True)
    assert chosen("It will cost 5 million pounds in all.", ["It will cost too much."], max_words=4) == (
        "It will cost",
        True,
    )


@pytest.mark.parametrize(
    "rest", ["approx. 4 million pounds in all.", "40 pounds incl. VAT and post.", "max. £40 each."]
)
def test_an_abbreviation_ends_no_sentence(rest):
    text = f"The whole thing costs {rest}"
    start = text[: text.index(".") + 1]
    assert Limit(len(start.split()), 999).whole_sentences(text, "en") == ""
    assert Summarizer.baseline("lead").summarize(f"{text} Then it rose.", sentences=1) == text
