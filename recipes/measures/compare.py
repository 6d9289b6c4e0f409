"""Compare a measure with its reference implementation on a system's output, and print the largest difference.

BERTScore's reference is the bert-score package, which sumtk does not install.
"""

import argparse
from pathlib import Path

import numpy as np

import sumtk
from sumtk.scoring import bertscore
from sumtk.text.sentences import unmarked


def read(path: Path, count: int | None) -> list[str]:
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")[:count]


def reference_figures(given: argparse.Namespace, summaries: list[str], streams: list[list[str]]) -> np.ndarray:
    if given.measure in ("bleu", "chrf"):
        import sacrebleu

        corpus_score = sacrebleu.corpus_bleu if given.measure == "bleu" else sacrebleu.corpus_chrf
        return np.array([corpus_score(summaries, streams).score])
    import bert_score

    rows = list(zip(*streams, strict=True))
    figures = bert_score.score(summaries, rows, given.model, given.layer, batch_size=8)
    return 100 * np.stack([figure.numpy() for figure in figures], axis=1)


def own_figures(given: argparse.Namespace, summaries: list[str], streams: list[list[str]]) -> np.ndarray:
    rows = list(zip(*streams, strict=True))
    request = {"measures": [given.measure], "resamples": 0, "warn": False}
    if given.measure in ("bleu", "chrf"):
        return np.array([sumtk.score(summaries, rows, **request).headline(given.measure)])
    result = sumtk.score(summaries, rows, bertscore_model=given.model, bertscore_layer=given.layer, **request)
    return np.array([[each.precision, each.recall, each.score] for each in result.examples("bertscore")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["bleu", "chrf", "bertscore"])
    parser.add_argument("hypotheses", type=Path)
    parser.add_argument("against", type=Path, nargs="+", help="files of references")
    parser.add_argument("--count", type=int, help="use only the first lines")
    parser.add_argument("--model", default=bertscore.ENGLISH, help="for BERTScore")
    parser.add_argument("--layer", type=int, default=17, help="for BERTScore")
    given = parser.parse_args()
    summaries = read(given.hypotheses, given.count)
    streams = [read(path, given.count) for path in given.against]

    own = own_figures(given, summaries, streams)
    plain_streams = [list(map(unmarked, stream)) for stream in streams]  # no other tool knows <t> tags
    reference = reference_figures(given, list(map(unmarked, summaries)), plain_streams)
    print(f"{given.measure} of {len(summaries):,} summaries")
    print("sumtk:", own.mean(axis=0).round(4), "reference:", reference.mean(axis=0).round(4))
    print(f"largest difference: {np.abs(own - reference).max():.2g}")


if __name__ == "__main__":
    main()
