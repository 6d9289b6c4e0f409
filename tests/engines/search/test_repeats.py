"""`--block-repeats`, on a vocabulary of pieces and a model that is set on one text."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from published import tiny_published

from sumtk import Summarizer
from sumtk.core.errors import SumtkError
from sumtk.data.segmenter import Segmenter
from sumtk.data.vocabulary import BOS, EOS, FIRST_WORD, PAD, Vocabulary
from sumtk.engines.engine import Rules
from sumtk.engines.search.constraints import constraints_for
from sumtk.engines.search.decoding import Step
from sumtk.engines.search.repeats import without_repeats
from sumtk.models.columns import Columns
from sumtk.models.search_options import SearchOptions


def pieces_of(text):
    """A piece starts at a space, or at a bar, which is not part of the text."""
    return [piece for piece in f" {text}".replace(" ", "| ").split("|") if piece]


def encoded(*texts):
    names = list(dict.fromkeys(piece for text in texts for piece in pieces_of(text)))
    segmenter = Segmenter()
    segmenter.spells_numbers = True
    segmenter.pieces = SimpleNamespace(texts=[""] * FIRST_WORD + names)
    vocabulary = Vocabulary(names, segmenter=segmenter)
    return vocabulary, *([vocabulary.ids[piece] for piece in pieces_of(text)] for text in texts)


def allowed_start(text, xp, **options):
    """As much of `text` as may be written."""
    vocabulary, ids = encoded(text)
    chosen = SearchOptions(**{"block_repeats": True, "no_repeat_ngram_size": 3} | options)
    constraint = constraints_for(chosen, Rules(), vocabulary, xp.asarray([[EOS]]))[-1]
    state = None
    for length, wanted in enumerate(ids):
        hypothesis = [[*ids[:length], PAD]], length, [[ids[length - 1] if length else BOS]], [0]
        step = Step(xp.zeros((1, len(vocabulary))), Columns(len(vocabulary)), *map(xp.asarray, hypothesis))
        state = constraint.apply(step, state)
        if step.log_probs[0, wanted] == -np.inf:
            return "".join(pieces_of(text)[:length]).strip()
    return text.replace("|", "")


@pytest.mark.parametrize("xp", [np, torch])
class TestInSearch:
    @pytest.mark.parametrize(
        "text",
        [
            "#|P|erson|1|# tells #|P|erson|2|# that #|P|erson|1|# is late, and tells #|P|erson|1|# so",
            "a s|lug|g|ish spring and a s|lug|g|ish summer",
            "the Royal Bank of Scotland Group sued, and the Royal Bank of Scotland Group won",
            "it rose to 1|,|35|0|,|000 and then to 1|,|35|0|,|000 again",
        ],
    )
    def test_names_and_long_words_may_recur(self, text, xp):
        assert allowed_start(text, xp) == text.replace("|", "") != allowed_start(text, xp, block_repeats=False)

    def test_a_phrase_is_stopped_between_words(self, xp):
        assert allowed_start("he was de|lighted as he was de|lighted", xp) == "he was delighted as he was"
        assert allowed_start("|a |sled of snow and |a |sled of snow", xp) == "a sled of snow and a sled"

    @pytest.mark.parametrize(
        ("text", "start"),
        [
            (" ".join(["s|lug|g|ish"] * 9), "sluggish sluggish sluggish"),
            (" ".join(["#|P|erson|1|# Meets #|P|erson|2|#"] * 4), " ".join(["#Person1# Meets #Person2#"] * 2)),
            ("o" + "|o" * 40, "o" * 18),
        ],
    )
    def test_a_loop_is_broken_without_any_ban(self, text, start, xp):
        assert allowed_start(text, xp, no_repeat_ngram_size=0) == start


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a s|lug|gish s|lug|gish s|lug|gish bee|.", "a sluggish bee."),
        ("a s|lug|gish s|lug|gish s|lug|gish|ness", "a sluggishness"),
        ("They made little little honey", "They made little honey"),
        ("#|P|2|# thinks #|P|2|# thinks so|.", "#P2# thinks so."),
        ("It is cold|, cold|, cold|, cold|.", "It is cold."),
        ("We saw more of the same more of the same today", "We saw more of the same today"),
        ("No|o|o|o|o|o|o|o way", "No way"),
        ("#|P|1|# agrees|. #|P|2|# pays|. #|P|1|# agrees|. Both go|.", "#P1# agrees. #P2# pays. Both go."),
        ("Prices rose today|. Wages fell|. Prices rose", "Prices rose today. Wages fell."),
        ("She had had enough|.", None),
        ("#|P|1|# tells #|P|2|# #|P|2|# is late|.", None),
        ("Mr|. Lee left|. Mr|. Park stayed|.", None),
        ("They met Ann|. Ann smiled|.", None),
        ("It cost 1|00|00|00|00|00|00 yen|.", None),
        ("She won 6-4|, 6-4|, 6-4|.", None),  # as the source says
    ],
)
def test_what_is_taken_out_afterwards(text, kept):
    vocabulary, ids, source = encoded(text, "The score was 6-4|, 6-4|, 6-4 in the end")
    found = "".join(vocabulary.spellings[id] for id in without_repeats(ids, source, vocabulary))
    assert found.strip() == (kept or text.replace("|", ""))


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_a_published_model_does_not_loop_in_either_engine(sumtk, kind):
    pytest.importorskip("onnxruntime")
    sumtk("export", "--pretrained", tiny_published(kind), "--to", "onnx", "--output", "export")
    both = Summarizer.from_pretrained(tiny_published(kind), precision="float32"), Summarizer.load("export")
    texts = ["the bees in our valley made less honey than they did in any of the ten years before this one"] * 2
    options = {"min_len": 30, "max_len": 30, "beam": 2, "no_repeat_ngram_size": 0}
    ours, theirs = (each.summarize(texts, **options) for each in both)
    loop = re.compile(r"(.+?)\1{4}")
    assert ours == theirs and not loop.search(ours[0])
    assert loop.search(both[0].summarize(texts[0], block_repeats=False, **options))


def test_a_model_of_whole_words_is_told_what_to_use(trained):
    with pytest.raises(SumtkError, match="--no-repeat-ngram-size"):
        Summarizer.load(trained).summarize("a b c", block_repeats=True)


def test_a_tuned_model_keeps_its_ban_though_every_summary_repeats_a_name(sumtk):
    Path("pairs.src").write_text("Person1 said hello to Person2, who had no time to answer.\n" * 4)
    Path("pairs.tgt").write_text("Person1 greets Person2 but Person2 leaves\n" * 4)
    sumtk("preprocess", "--train", "pairs", "--valid", "pairs", "--tokenizer", "verbatim", "--workers", 1)
    sumtk("binarize")
    for defaults, blocks in (("corpus", True), ("paper", False)):
        untrained = "--max-update", 0, "--valid-summaries", 0, "--search-defaults", defaults, "--save-dir", defaults
        sumtk("train", "--arch", "t5", "--pretrained", tiny_published("t5"), *untrained)
        options = Summarizer.load(defaults).options({})
        assert (options.block_repeats, options.no_repeat_ngram_size) == (blocks, 3)
