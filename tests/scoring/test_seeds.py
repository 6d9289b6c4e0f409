import json
import math
import statistics

import numpy as np
import pytest

from sumtk import SumtkError, score
from sumtk.scoring import SeedGroup
from sumtk.scoring.seeds import p_value_over_seeds, spread_of_mean, t_quantile, t_tails

REFERENCE = "a b c d e f g h i j"


def simulated(random, runs, between_seeds, between_examples, count=40):
    """A synthetic system of mean 0, whose figures have noise of standard deviation 1."""
    by_seed = between_seeds * random.normal(size=(runs, 1))
    return by_seed + between_examples * random.normal(size=count) + random.normal(size=(runs, count))


@pytest.mark.parametrize(
    ("runs", "between_seeds", "between_examples"),
    [((3, 3), 0, 0), ((3, 3), 0, 1), ((3, 3), 1, 0), ((3, 3), 0.2, 0.7), ((5, 5), 1, 1), ((3, 1), 1, 0)],
)
def test_equal_systems_are_told_apart_about_one_time_in_twenty(runs, between_seeds, between_examples):
    random = np.random.default_rng(0)
    pairs = ([simulated(random, each, between_seeds, between_examples) for each in runs] for _ in range(1200))
    assert 0.025 < statistics.fmean(p_value_over_seeds(*pair) < 0.05 for pair in pairs) < 0.075


def test_a_real_difference_is_found():
    random = np.random.default_rng(0)
    pairs = ((simulated(random, 3, 0.2, 0.5) + 1.5, simulated(random, 3, 0.2, 0.5)) for _ in range(100))
    assert sum(p_value_over_seeds(*pair) < 0.05 for pair in pairs) > 90


def test_intervals_cover_the_true_mean():
    random = np.random.default_rng(0)
    tables = [simulated(random, 3, 0.1, 2) for _ in range(1000)]
    spreads = map(spread_of_mean, tables)
    tails = [t_tails(abs(t.mean()) / s.variance**0.5, s.freedom) for t, s in zip(tables, spreads, strict=True)]
    assert 0.03 < statistics.fmean(tail < 0.05 for tail in tails) < 0.07


def test_with_no_variation_between_examples_it_is_welchs_test():
    first, second = (np.repeat(np.array(means)[:, None], 5, axis=1) for means in ([1.0, 2, 3], [4.0, 5, 6]))
    assert p_value_over_seeds(first, second) == pytest.approx(0.021312, abs=1e-5)  # t = 3.674 with 4 degrees
    assert p_value_over_seeds(first, second[:1], fixed=True) == pytest.approx(t_tails(2 * math.sqrt(3), 2))
    assert p_value_over_seeds(first, second[:1]) == pytest.approx(t_tails(math.sqrt(3), 2))


def test_with_no_variation_between_seeds_it_is_the_paired_t_test():
    first = np.array([[1.0, 2, 3]] * 3)
    assert p_value_over_seeds(first, 0 * first) == pytest.approx(t_tails(2 * math.sqrt(3), 2))
    assert p_value_over_seeds(first, first) == 1
    assert p_value_over_seeds(first + 1, first) == 0


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.7062), (2, 4.3027), (4, 2.7764), (30, 2.0423), (1e7, 1.9600)])
def test_students_table(freedom, t):
    assert t_tails(t, freedom) == pytest.approx(0.05, abs=5e-5)
    assert t_quantile(0.05, freedom) == pytest.approx(t, abs=5e-4)


@pytest.fixture
def runs(write):
    """Flags for seeds whose recalls are 10, 20 and 30, and 70 and 90, in a mixed order."""
    write("ref", *[REFERENCE] * 4)
    flags = ["--ref", "ref", "--report", "recall", "--measure", "rouge1", "--group-seeds"]
    for name, words in (("base", 1), ("ours", 7), ("base", 2), ("base", 3), ("ours", 9)):
        flags += ["--hyp", write(f"hyp{words}", *[REFERENCE[: 2 * words]] * 4), "--name", name]
    return flags


def test_hypotheses_of_one_name_make_one_row(sumtk, runs, tmp_path):
    base, ours = json.loads(sumtk("score", *runs, "--json", "--per-example", "each").out)["systems"]
    assert [(each["name"], each["seeds"], each["count"]) for each in (base, ours)] == [("base", 3, 4), ("ours", 2, 4)]
    wanted = {"precision": 100, "recall": 20, "mean": 20, "std": 10, "low": 0, "high": 20 + 4.302653 * 10 / 3**0.5}
    assert {key: base["rouge1"][key] for key in wanted} == pytest.approx(wanted)
    assert [run["rouge1"]["recall"] for run in ours["runs"]] == pytest.approx([70, 90])
    variances = 100 / 3, 200 / 2
    freedom = sum(variances) ** 2 / (variances[0] ** 2 / 2 + variances[1] ** 2)
    assert ours["p_values"]["rouge1"] == pytest.approx(t_tails(60 / sum(variances) ** 0.5, freedom))
    last = json.loads((tmp_path / "each").read_text().splitlines()[-1])
    assert (last["system"], last["run"], last["example"]) == ("ours", 2, 4)


@pytest.mark.parametrize(
    ("format", "shown"), [("table", "20.00 ± 10.00"), ("markdown", "| 3 | 20.00 ± 10.00"), ("latex", r"20.00 $\pm$ 10")]
)
def test_tables_show_mean_deviation_and_count(sumtk, runs, format, shown):
    out = sumtk("score", *runs, "--format", format).out
    assert shown in out and "Seeds" in out and out.count("base") == 1


def test_the_lead_and_the_statistics_are_grouped_too(sumtk, runs):
    found = json.loads(sumtk("score", *runs, "--source", "ref", "--json").out)
    assert [system["statistics"]["length"] for system in found["systems"]] == [2, 8]
    assert (found["lead"]["seeds"], found["lead"]["rouge1"]["std"]) == (1, None)
    assert found["lead"]["p_values"]["rouge1"] == pytest.approx(t_tails(80 / (10 / 3**0.5), 2))


def test_without_resamples_there_is_no_interval_or_test(sumtk, runs):
    ours = json.loads(sumtk("score", *runs, "--json", "--resamples", 0).out)["systems"][1]
    assert "p_values" not in ours and "low" not in ours["rouge1"] and ours["rouge1"]["std"] > 0


def test_doubtful_groups_are_named(sumtk, runs):
    twice = "--ref", "ref", "--hyp", "hyp1", "--hyp", "hyp1", "--group-seeds"
    assert "Give each --hyp a --name" in sumtk("score", *twice, fails=True).err
    assert "count as two seeds of a" in sumtk("score", *twice, "--name", "a", "--name", "a").err
    assert "No two --hyp share" in sumtk("score", *twice, "--name", "a", "--name", "b").err


def test_unlike_results_make_no_group():
    one, other = (score(["a"], [reference]) for reference in "ab")
    with pytest.raises(SumtkError, match="same references"):
        SeedGroup([one, other])
    with pytest.raises(SumtkError, match="same references"):
        SeedGroup([one, one]).p_value(SeedGroup([other]), "rouge1")
