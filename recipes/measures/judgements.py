"""How often a measure prefers the summary sentence that crowd workers judged correct to one that they did not.

The data is val_sentence_pairs.json of Falke et al. (2019), "Ranking Generated Summaries by Correctness". Each item
has a source sentence from CNN/DailyMail, and a correct and an incorrect summary of it. A tie counts a half.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import sumtk
from sumtk.scoring.faithfulness import ENGLISH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--count", type=int, help="use only the first items")
    parser.add_argument("--model", default=ENGLISH)
    given = parser.parse_args()
    items = json.loads(given.pairs.read_bytes())[: given.count]
    sources = [item["article_sent"] for item in items] * 2
    summaries = [item[key] for key in ("correct_sent", "incorrect_sent") for item in items]

    # ROUGE's precision against the source is the share of a summary's n-grams that were copied.
    result = sumtk.score(
        summaries,
        sources,
        measures=["faithfulness", "rouge1", "rouge2"],
        sources=sources,
        faithfulness_model=given.model,
        report="precision",
        resamples=0,
    )
    print("| Measure | Prefers the correct one | Mean, correct | Mean, incorrect | Incorrect ones over 50 |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for measure in result:
        correct, incorrect = np.reshape(result.headlines(measure), (2, -1))
        wins = (1 + np.sign(correct - incorrect)) / 2
        margin = 1.96 * wins.std(ddof=1) / len(wins) ** 0.5
        preferred = f"{wins.mean():.0%} ± {margin:.0%}"
        means = f"{correct.mean():.1f} | {incorrect.mean():.1f}"
        print(f"| {measure} | {preferred} | {means} | {(incorrect > 50).mean():.0%} |")


if __name__ == "__main__":
    main()
