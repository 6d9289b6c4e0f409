"""Score a sample of the held-out rows with the faithfulness measure of sumtk 0.2.0, for evaluate.py's table.

Run it where that version is installed. It gives bart-large-mnli every window of a source for each sentence, which
takes seconds a summary. --bf16 is several times as fast on a CPU that has it, and --compare shows what that changes.
"""

import argparse
from functools import partial
from pathlib import Path

import torch
from judged import RELEASE, SETS, Row, Store, first_of_each, half
from sumtk.metrics.faithfulness import Faithfulness
from sumtk.scoring.metric import MetricOptions, Texts

OF_EACH_LABEL = {"qags_cnndm": 15, "qags_xsum": 30, "ragtruth_summary": 8}  # a summary costs by its sentences
OTHERWISE = 20


def in_bf16(measure: Faithfulness) -> None:
    """The last layer stays in float32, or probabilities near 1 would tie."""
    measure._model.model.to(torch.bfloat16)
    measure._model.classification_head.register_forward_pre_hook(lambda _, inputs: inputs[0].float())


def score(measure: Faithfulness, row: Row) -> float:
    measure._sources = [row.source]  # so that the model is loaded only once
    return float(measure.measure([row.summary]).examples[0, 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the judged sets")
    parser.add_argument("--store", type=Path, default=Path("checking.db"))
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--compare", type=int, metavar="N", help="score N short rows in both precisions, and stop")
    given = parser.parse_args()
    measure = Faithfulness(MetricOptions(device="cpu"), Texts([], [], "en"))
    if given.compare:
        rows = [row for row in half(given.folder, "aggrefact_cliff_xsum", True) if len(row.source) < 800]
        exact = [score(measure, row) for row in rows[: given.compare]]
        in_bf16(measure)
        for row, figure in zip(rows, exact, strict=False):
            print(f"float32 {figure:.3f}, bf16 {score(measure, row):.3f}")
        return
    if given.bf16:
        in_bf16(measure)
    store = Store(given.store)
    for name in SETS:
        for row in first_of_each(half(given.folder, name, False), OF_EACH_LABEL.get(name, OTHERWISE)):
            store.kept(partial(score, measure, row), RELEASE, row.source, row.summary)


if __name__ == "__main__":
    main()
