"""How often the test over seeds tells apart two synthetic systems that are equal. At p < 0.05 that should be 5%.

A run's figure on an example is the sum of three normal draws: one for the run, one for the system and the example,
and noise of standard deviation 1. Beside the test is the paired bootstrap of the runs' means, which ignores seeds.
"""

import argparse

import numpy as np

from sumtk.scoring.bootstrap import share_as_extreme
from sumtk.scoring.seeds import p_value_over_seeds

# The runs of the two systems, their standard deviations between seeds, and that between examples.
CASES = [
    ((3, 3), (0, 0), 0),
    ((3, 3), (0, 0), 1),
    ((3, 3), (0.1, 0.1), 1),
    ((3, 3), (0.5, 0.5), 1),
    ((3, 3), (0.5, 0), 0),
    ((2, 2), (0, 0), 1),
    ((2, 2), (0.5, 0.5), 0),
    ((5, 5), (0.5, 0.5), 1),
    ((3, 1), (0.5, 0.5), 1),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--examples", type=int, default=200)
    given = parser.parse_args()
    random = np.random.default_rng(1)
    count = given.examples
    weights = random.multinomial(count, np.full(count, 1 / count), size=400) / count  # of each bootstrap resample

    def system(runs: int, between_seeds: float, between_examples: float) -> np.ndarray:
        by_seed = between_seeds * random.normal(size=(runs, 1))
        return by_seed + between_examples * random.normal(size=count) + random.normal(size=(runs, count))

    print("| Runs | Between seeds | Between examples | This test | Bootstrap of examples |")
    print("| --- | --- | --- | ---: | ---: |")
    for runs, between_seeds, between_examples in CASES:
        p_values = []
        for _ in range(given.trials):
            first, second = (system(*each, between_examples) for each in zip(runs, between_seeds, strict=True))
            differences = first.mean(axis=0) - second.mean(axis=0)
            bootstrap = share_as_extreme(differences.mean(), weights @ differences)
            p_values.append((p_value_over_seeds(first, second), bootstrap))
        own, other = (np.array(p_values) < 0.05).mean(axis=0)
        case = "{} and {} | {} and {}".format(*runs, *between_seeds)
        print(f"| {case} | {between_examples} | {own:.1%} | {other:.1%} |")


if __name__ == "__main__":
    main()
