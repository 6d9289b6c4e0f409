"""The tables of docs/results.md, by the names of their places in it."""

from collections.abc import Iterable, Sequence

from collect import Figures, Json

HUANG_SYSTEMS = [arch + bottleneck for arch in ("s2s", "intra_s2s", "cross_s2s") for bottleneck in ("", " + VIB")]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], numbers: int = 0) -> str:
    """The last `numbers` columns are set right."""
    rule = ["---"] * (len(header) - numbers) + ["---:"] * numbers
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def _rouge(scores: Json | None) -> str:
    measures = scores["rouge"] if scores else ()
    return " / ".join(f"{value:.1f} ±{(high - low) / 2:.1f}" for value, low, high in measures)


def _size_and_time(run: Json, decimals: int = 1) -> list[str]:
    return [f"{run['parameters'] / 1e6:.{decimals}f}M", f"{run['cpu_seconds'] / 60:.1f} min"]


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


def _model(name: str) -> str:
    arch, plus, bottleneck = name.partition(" + ")
    return f"`{arch}`{plus}{bottleneck}"


def _mean_and_spread(scores: Json) -> str:
    return " / ".join(f"{mean:.1f} ±{deviation:.1f}" for mean, deviation in scores["rouge"])


def _difference(own: Json, other: Json, baseline: str) -> str:
    parts = zip(own["rouge"], other["rouge"], own["p_values"][baseline], strict=True)
    return " / ".join(f"{a[0] - b[0]:+z.1f} ({'<0.001' if p < 0.001 else f'{p:.3f}'})" for a, b, p in parts)


def _study(title: str, systems: Figures) -> str:
    scores, tests = [], []
    outputs = ("test-beam12", "duc2004-beam12")
    for name in (each for each in HUANG_SYSTEMS if each in systems):
        system = systems[name]
        rouge = (_mean_and_spread(system[output]) for output in outputs)
        greedy = f"{system['test-beam1']['rouge'][0][0]:.1f}"
        scores.append([_model(name), *rouge, greedy, f"{system['perplexity']:.1f}", *_size_and_time(system, 2)])
        for baseline in sorted(system["test-beam12"]["p_values"], key=HUANG_SYSTEMS.index):
            cells = (_difference(system[output], systems[baseline][output], baseline) for output in outputs)
            tests.append([_model(name), _model(baseline), *cells])
    header = [title, "Gigaword F1", "DUC-2004 recall", "Greedy ROUGE-1", "Perplexity", "Parameters", "Training"]
    gains = _table(["System", "Against", "Gigaword: gain (p)", "DUC-2004: gain (p)"], tests)
    return f"{_table(header, scores, 4)}\n\n{gains}"


def huang(figures: Figures) -> str:
    """Two tables for each setting and depth of the study, whose rows are named as in small_long-2/s2s."""
    studies: dict[str, Figures] = {}
    for row, system in _scored(figures, "gigaword/huang-", "duc2004-beam12").items():
        study, name = row.split("/")
        setting, layers = study.split("-")
        studies.setdefault(f"`{setting}`, {layers} layers, {system['seeds']} seeds", {})[name] = system
    return "\n\n".join(_study(title, systems) for title, systems in studies.items())


def _corpus(figures: Figures, prefix: str, lead: str) -> str:
    runs = {f"`{name}`": run for name, run in sorted(_scored(figures, prefix).items())}
    if not runs:
        return "We have not run it to the end."
    runs["lead baseline"] = figures[lead]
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
    "cnndm/published": ("CNN/DailyMail, training articles", "`bart-large-cnn` as published"),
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
    return _table(["Corpus", "Model", "F1", "With a new number", "Pairs seen", "Training"], rows, 3)


TABLES = {
    "pretrained": pretrained,
    "systems": systems,
    "best": best,
    "huang": huang,
    "cnndm": lambda figures: _corpus(figures, "cnndm/small-", "cnndm/lead"),
    "cnndm_full": lambda figures: _corpus(figures, "cnndm/full-", "cnndm/full/lead"),
    "hierarchy": hierarchy,
    "lcsts": lambda figures: _corpus(figures, "lcsts/small-", "lcsts/lead"),
}
