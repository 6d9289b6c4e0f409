"""--min-count limits what a model can write unaided, and not what it can copy. All pairs here are synthetic."""

import itertools
import random
from pathlib import Path

from runs import SMALL

NAMES = list(map("".join, itertools.product("bcdfg", "aeiou", "klmnp", "aeiou")))
UNTRAINED = *SMALL, "--max-update", 0, "--valid-summaries", 0


def prepare(sumtk, *flags):
    """Each name is in one pair only."""
    names = random.Random(0).sample(NAMES, 200)
    Path("a.src").write_text("".join(f"The firm {name} rose today.\n" for name in names[5:]))
    Path("a.tgt").write_text("".join(f"{name} up\n" for name in names[5:]))
    sumtk("preprocess", "--train", "a", "--workers", 1, *flags)
    sumtk("binarize")
    return names[:5]


def vocabulary():
    return set(Path("checkpoints/last/vocabulary.txt").read_text().split()[::3])


def test_copying_is_learnt_from_the_words_under_the_threshold(sumtk):
    unseen = prepare(sumtk)
    log = sumtk("train", *SMALL, "--copy", "--lr", 0.03, "--max-update", 60, "--validate-interval", 99).err
    assert vocabulary() == {"the", "firm", "rose", "today", ".", "up"}
    assert "UNK" not in log
    Path("new.txt").write_text("".join(f"The firm {name} rose today.\n" for name in unseen))
    assert sumtk("generate", "--input", "new.txt", "--bare").out.splitlines() == [f"{name} up" for name in unseen]


def test_the_threshold_is_the_corpuss_and_a_model_that_cannot_copy_is_told_its_cost(sumtk):
    prepare(sumtk)
    assert "50% of the summaries' words occur under 5 times" in sumtk("train", *UNTRAINED).err
    prepare(sumtk, "--min-count", 2)
    assert "UNK" not in sumtk("train", *UNTRAINED, "--overwrite").err
    assert len(vocabulary() & set(NAMES)) > 180
