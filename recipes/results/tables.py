"""The tables of docs/results.md, by the names of their places in it."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from collect import Figures, Json

HUANG_ORDER = ("s2s", "intra_s2s", "cross_s2s")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], numbers: int = 0) -> str:
    """The last `numbers` columns are set right."""
    rule = ["---"] * (len(header) - numbers) + ["---:"] * numbers
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _rouge(scores: Json | None) -> str:
    measures = scores["rouge"] if scores else ()
    return " / ".join(f"{value:.1f} ±{(high - low) / 2:.1f}" for value, low, high in measures)


def _plain_rouge(scores: Json) -> str:
    return " / ".join(f"{value:.1f}" for value, _, _ in scores["rouge"])


def _size_and_time(run: Json) -> list[str]:
    return [f"{run['parameters'] / 1e6:.1f}M", f"{run['cpu_seconds'] / 60:.1f} min"]


def _scored(figures: Figures, prefix: str, on: str = "test") -> Figures:
    """The runs under `prefix`, less those whose recipe has not yet got as far as the score `on`."""
    return {name.removeprefix(prefix): run for name, run in figures.items() if name.startswith(prefix) and on in run}


def systems(figures: Figures) -> str:
    runs = {f"`{name}`": run for name, run in _scored(figures, "gigaword/small-").items()}
    runs["lead baseline"] = figures["gigaword/lead"]
    rows = [
        [name, _rouge(run["test"]), _rouge(run.get("duc2004"))]
        + ([f"{run['lr']:g}", *_size_and_time(run)] if "lr" in run else ["", "", ""])
        for name, run in sorted(runs.items(), key=lambda item: -item[1]["test"]["rouge"][0][0])
    ]
    return _table(["SYSTEM", "Gigaword F1", "DUC-2004 recall", "Learning rate", "Parameters", "Training"], rows, 3)


def best(figures: Figures) -> str:
    first, second = (figures[f"gigaword/best_small-{seed}"] for seed in (1, 2))
    both = {key: first[key] + second[key] for key in ("parameters", "cpu_seconds")}
    steps = (
        ("Seed 1, plain beam 5", "plain", first),
        ("Seed 1, tuned search", "tuned", first),
        ("Both seeds, tuned search", "ensemble", both),
    )
    rows = [
        [name, _rouge(first.get(f"valid-{search}")), _rouge(first.get(f"test-{search}")), *_size_and_time(cost)]
        for name, search, cost in steps
    ]
    return _table(["Model and search", "Validation F1", "Test F1", "Parameters", "Training"], rows, 2)


def _studies(figures: Figures) -> list[tuple[str, int, str, str]]:
    """Each run of Huang et al.'s study as (setting, layers, architecture, bottleneck), in the tables' order."""
    names = (name.split("-", 3) for name in _scored(figures, "gigaword/huang-", "duc2004-beam12"))
    runs = [(setting, int(layers), arch, bottleneck) for setting, layers, arch, bottleneck in names]
    return sorted(runs, key=lambda run: (*run[:2], HUANG_ORDER.index(run[2]), run[3] == "bottleneck"))


def _model(arch: str, bottleneck: str) -> str:
    return f"`{arch}`" + " + VIB" * (bottleneck == "bottleneck")


def _difference(own: Json, other: Json, baseline: str) -> str:
    parts = zip(own["rouge"], other["rouge"], own["p_values"][baseline], strict=True)
    return " / ".join(f"{a[0] - b[0]:+z.1f} ({'<0.001' if p < 0.001 else f'{p:.3f}'})" for a, b, p in parts)


def huang(figures: Figures) -> str:
    parts = []
    for (setting, layers), group in groupby(_studies(figures), lambda run: run[:2]):
        scores, tests = [], []
        for _, _, arch, bottleneck in group:
            run = figures[f"gigaword/huang-{setting}-{layers}-{arch}-{bottleneck}"]
            rouge = (_plain_rouge(run[f"{name}-beam{beam}"]) for name in ("test", "duc2004") for beam in (1, 12))
            scores.append([_model(arch, bottleneck), *rouge, f"{run['perplexity']:.1f}", *_size_and_time(run)])
            for baseline in run["test-beam12"].get("p_values", ()):
                other = figures[f"gigaword/{baseline}"]
                cells = (_difference(run[name], other[name], baseline) for name in ("test-beam12", "duc2004-beam12"))
                tests.append([_model(arch, bottleneck), _model(*baseline.split("-", 4)[3:]), *cells])
        searches = [f"{name}, {search}" for name in ("Gigaword", "DUC") for search in ("greedy", "beam 12")]
        header = [f"{setting.capitalize()}, {layers} layers", *searches, "Perplexity", "Parameters", "Training"]
        parts.append(_table(header, scores, 3))
        parts.append(_table(["With beam 12", "Against", "Gigaword: gain (p)", "DUC: gain (p)"], tests))
    return "\n\n".join(parts)


def _corpus(figures: Figures, corpus: str) -> str:
    runs = {f"`{name}`": run for name, run in sorted(_scored(figures, f"{corpus}/small-").items())}
    runs["lead baseline"] = figures[f"{corpus}/lead"]
    rows = [
        [name, _rouge(run["test"]), f"{run['test']['repeated_trigrams']:.1f}%"]
        + (_size_and_time(run) if "lr" in run else ["", ""])
        for name, run in runs.items()
    ]
    return _table(["SYSTEM", "F1", "Repeated trigrams", "Parameters", "Training"], rows, 3)


def hierarchy(figures: Figures) -> str:
    flat, layered = (figures[f"cnndm/small-{arch}"] for arch in ("cross_s2s", "hier_cross_s2s"))
    gain = _difference(layered["test"], flat["test"], "small-cross_s2s")
    rows = [
        ["`cross_s2s`", "", f"{flat['perplexity']:.1f}"],
        ["`hier_cross_s2s`", gain, f"{layered['perplexity']:.1f}"],
    ]
    return _table(["SYSTEM", "Gain in test F1 (p)", "Validation perplexity"], rows, 1)


PRETRAINED = {
    "reuters/tuned": ("Reuters", "`flan-t5-base`, fine-tuned"),
    "reuters/published": ("", "`flan-t5-small` as published"),
    "reuters/published-new-numbers": ("", "The same with `--allow-new-numbers`"),
    "reuters/lead": ("", "lead baseline"),
    "gigaword/tuned": ("Gigaword", "`bart-base`, fine-tuned"),
    "gigaword/lead": ("", "lead baseline"),
    "scitldr/tuned": ("SciTLDR", "`flan-t5-small`, fine-tuned"),
    "scitldr/published": ("", "`flan-t5-small` as published"),
    "scitldr/lead": ("", "lead baseline"),
    "cnndm/published": ("CNN/DailyMail", "`bart-large-cnn` as published"),
    "cnndm/published-transformers": ("", "The same, run by transformers"),
    "cnndm/lead": ("", "lead baseline"),
}


def pretrained(figures: Figures) -> str:
    runs = _scored(figures, "pretrained-")
    rows = []
    for name, titles in PRETRAINED.items():
        if run := runs.get(name):
            training = [f"{run['pairs']:,}", f"{run['cpu_seconds'] / 60:.0f} min"] if "pairs" in run else ["", ""]
            rows.append([*titles, _rouge(run["test"]), f"{run['test']['unsupported_numbers']:.1f}%", *training])
    return _table(["Corpus", "Model", "Test F1", "With a new number", "Pairs seen", "Training"], rows, 3)


TABLES = {
    "pretrained": pretrained,
    "systems": systems,
    "best": best,
    "huang": huang,
    "cnndm": lambda figures: _corpus(figures, "cnndm"),
    "hierarchy": hierarchy,
    "lcsts": lambda figures: _corpus(figures, "lcsts"),
}
