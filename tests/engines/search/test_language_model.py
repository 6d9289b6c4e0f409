"""The language model: its network, its part in a search, and the commands round it."""

import json
from pathlib import Path

import pytest
import torch
from runs import events
from torch.testing import assert_close
from toys import EXAMPLES, batch_of, distributions, target_scores, tiny_model

import sumtk as library
from sumtk.data.batch import pad
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, UNK
from sumtk.engines.pytorch.beam import beam_search
from sumtk.engines.pytorch.ensemble import Ensemble
from sumtk.engines.pytorch.language_model import Matched
from sumtk.engines.pytorch.searching import search
from sumtk.engines.search.beam import beam_step, first_step
from sumtk.models.nest import map_nest
from sumtk.models.search_options import SearchOptions
from sumtk.training import mert

CPU = torch.device("cpu")
LM_WORDS = [*"xhgfeqa", "."]  # it lacks the summarizer's b, c and d, and has x, which the summarizer can only copy
SMALL = {"arch": "lm", "embed_dim": 16, "hidden_dim": 16, "layers": 1, "dropout": 0.0, "lr": 0.03, "batch_size": 16}


def lm_total(lm, words, ended):
    """What a summary should gain at weight 1, from one pass over all of it."""
    ids = [lm.vocabulary.ids.get(word, UNK) for word in words]
    memory = lm.encode(batch_of(lm, EXAMPLES[:1]))
    steps = distributions(lm, lm.decode(pad([[BOS, *ids]]), memory, lm.start(memory))[0], memory)[0]
    total = steps[-1, EOS] if ended else 0.0
    for log_probs, at in zip(steps, ids, strict=False):
        known = log_probs[FIRST_WORD:]
        total += (known.exp() * known).sum() / known.exp().sum() if at == UNK else log_probs[at]
    return float(total)


@pytest.mark.parametrize(
    ("members", "settings"),
    [
        ([True], {}),
        ([False], {}),
        ([True], {"shortlist": 2}),
        ([True, False], {}),
        ([True, False], {"shortlist": 2, "sampling": True}),
        ([True], {"sampling": True}),
    ],
)
@torch.no_grad()
def test_each_summary_gains_its_weighted_log_probability(members, settings):
    models = [tiny_model("s2s", seed=seed, copy=copies) for seed, copies in enumerate(members)]
    if members[0]:
        models[0].head.gate.bias -= 3  # so that it often copies
    lm = tiny_model("lm", LM_WORDS, stir=0.5)
    batch = batch_of(models[0])
    memories = [model.encode(batch) for model in models]
    options = SearchOptions(beam=12, nbest=12, min_len=2, max_len=4, **settings)
    bonus = Matched(lm, models[0].vocabulary, CPU).constraint(batch, 0.3)
    written = set()
    for row, found in enumerate(search(models, memories, options, extra=[bonus])):
        for hypothesis in found:
            ids = hypothesis.ids + ([] if hypothesis.cut else [EOS])
            alone = Ensemble(models, memories, shortlist=options.shortlist)
            tokens = pad([ids]).expand(len(batch), -1)
            states = alone.first_states
            own = 0.0
            for at in range(len(ids)):
                readable = tokens.masked_fill(torch.arange(len(batch))[:, None] != row, UNK)
                last = readable[:, at - 1, None] if at else torch.full((len(batch), 1), BOS)
                log_probs, states = alone.next_log_probs(readable, torch.tensor(at), last, states)
                own += float(log_probs.gather(1, alone.columns.of(tokens[:, at, None]))[row])
            words = batch.words(row, hypothesis.ids)[0]
            assert hypothesis.log_prob == pytest.approx(own + 0.3 * lm_total(lm, words, not hypothesis.cut))
            written.update(words)
    assert written & {*"bcd"} and (not any(members) or {"x", "z"} <= written)


@torch.no_grad()
def test_both_drivers_of_the_beam_find_the_same():
    model = tiny_model("s2s", copy=True)
    batch = batch_of(model)
    bonus = Matched(tiny_model("lm", LM_WORDS), model.vocabulary, CPU).constraint(batch, 0.5)
    options = SearchOptions(beam=3, nbest=3, max_len=6)
    found = [beam_search(Ensemble([model], [model.encode(batch)], [bonus]), options, each) for each in (True, False)]
    assert [[each.ids for each in own] for own in found[0]] == [[each.ids for each in own] for own in found[1]]


@pytest.mark.parametrize("shortlist", [0, 2])
@torch.no_grad()
def test_a_step_keeps_its_shapes_and_reads_no_value(shortlist):
    model = tiny_model("s2s", copy=True).float().to("meta")
    batch = batch_of(model)
    lm = tiny_model("lm", LM_WORDS).float().to("meta")
    bonus = Matched(lm, model.vocabulary, torch.device("meta")).constraint(batch, 0.5)
    ensemble = Ensemble([model], [model.encode(batch)], [bonus], shortlist)
    before = first_step(ensemble, 2, 6)
    after = beam_step(ensemble, before[0], 2)
    assert map_nest(torch.Tensor.size, after) == map_nest(torch.Tensor.size, before)


def test_the_network_ignores_sources_and_neighbours():
    lm = tiny_model("lm")
    alone = [target_scores(lm, [lm.vocabulary.segmenter.for_training(each)]) for each in EXAMPLES]
    assert_close(target_scores(lm), torch.cat(alone))


@pytest.fixture(scope="module")
def lm(corpus):
    return library.train(corpus, save_dir=corpus.parent / "lm", max_epoch=2, **SMALL)


@pytest.fixture
def source(corpus):
    return corpus.parent / "pairs/valid.src"


def lm_of_text(texts, like, **options):
    corpus = library.binarize(library.preprocess(texts, only_source=True, like=like))
    return library.train(corpus, save_dir="text-lm", **SMALL, **options)


def test_weight_0_changes_nothing_and_the_default_does(sumtk, trained, lm, source):
    def generate(*flags):
        return sumtk("generate", trained, "--input", source, "--format", "jsonl", "--nbest", 2, *flags).out

    assert generate() == generate("--lm", lm, "--lm-weight", 0) != generate("--lm", lm)


def test_an_lm_of_plain_text_steers_the_search_and_spares_a_copied_name(sumtk, trained, source):
    first, second, third = source.read_text().split()[:3]
    Path("plain.txt").write_text(f"{first} {second}\n\n{first} {second}\n" * 20)
    report = sumtk("preprocess", "--train", "plain.txt", "--only-source", "--like", trained).err
    assert "train: 38 texts kept, 20 blank ones dropped" in report
    sumtk("binarize")
    assert "Only --arch lm" in sumtk("train", "--preset", "small", fails=True).err
    run = library.train(max_epoch=10, **SMALL)
    assert events(run, "valid")[-1]["perplexity"] < 1.1 and "rouge1" not in events(run, "valid")[-1]

    summarizer = library.Summarizer.load(trained, lm=run)
    text = f"{first} zebra {third} {third} ."
    assert summarizer.summarize(text, lm_weight=0) == f"{first} zebra"
    assert summarizer.summarize(text, lm_weight=2) == f"{first} zebra"  # though the lm has never met an unknown word
    text = f"{second} {first} {third} {third} ."
    assert summarizer.summarize(text, lm_weight=0) == f"{second} {first}"
    assert summarizer.summarize(text, lm_weight=10).startswith(first)


def test_only_source_reads_a_field_of_a_table(sumtk):
    Path("news.csv").write_text('id,line\n1,"Acme, Inc."\n2,Zenith\n')
    sumtk("preprocess", "--train", "news.csv", "--valid", "news.csv", "--source-field", "line", "--only-source")
    assert (
        Path("text/valid.tgt").read_text() == "acme , inc .\nzenith\n" and Path("text/valid.src").read_text() == "\n\n"
    )
    assert (
        "no effect with --only-source"
        in sumtk("preprocess", "--train", "news.csv", "--only-source", "--test-size", 1, fails=True).err
    )


def test_tune_stores_the_weight_that_scores_best(sumtk, trained, lm, source):
    tuning = "--input", source, "--ref", source.with_suffix(".tgt"), "--rounds", 2, "--beam", 2
    result = sumtk("tune", trained, "--lm", lm, *tuning)
    rows = [line.split() for line in result.err.splitlines() if line.startswith("round")]
    scores = {float(row[-1]): float(row[4]) for row in rows}
    weight = json.loads(Path("tuned/model.json").read_text())["search"]["lm_weight"]
    assert len(scores) > 5 and scores[weight] == max(scores.values()) and float(result.out) == weight
    flags = "--lm", lm, "--input", source, "--format", "jsonl"
    assert sumtk("generate", "tuned", *flags).out == sumtk("generate", trained, *flags, "--lm-weight", weight).out


@pytest.mark.parametrize(
    ("best", "tried", "following"),
    [
        (0.0, [0.0, 0.1], [0.05]),
        (0.2, [0.1, 0.2, 0.4], [0.15, 0.3]),
        (0.8, [0.4, 0.8], [0.6, 1.2]),
        (0.0, [0.0, 0.025], []),
    ],
)
def test_the_next_weights_lie_either_side_of_the_best(best, tried, following):
    assert mert._beside(best, tried) == following


def test_refusals(sumtk, corpus, trained, lm, source):
    def refusal(*arguments):
        return sumtk(*arguments, fails=True).err.splitlines()[-1]

    generate = "generate", "--input", source
    assert "cannot summarize" in refusal(*generate, lm)
    assert "cannot summarize" in refusal(*generate, trained, lm)
    assert "not a language model" in refusal(*generate, trained, "--lm", trained)
    assert "without --lm" in refusal(*generate, trained, "--lm-weight", 0.5)
    assert "pretrained tokenizer's" in refusal(*generate, "--pretrained", "any", "--lm", lm)
    assert "perplexity alone" in refusal("train", corpus, "--arch", "lm", "--valid-summaries", 5)
    foreign = lm_of_text(["völlig andere wörter"] * 5, trained, max_update=1)
    assert "has only 0% of what" in refusal(*generate, trained, "--lm", foreign)
    cased = library.train(library.binarize([("Ab cd", "Ab")] * 5), save_dir="cased", max_update=1, **SMALL)
    assert "another text pipeline" in refusal(*generate, trained, "--lm", cased)
