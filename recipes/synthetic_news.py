"""Write a synthetic corpus of invented news sentences and headlines. Usage: synthetic_news.py FOLDER|FILE.csv [PAIRS]

Every company and figure is made up by a seeded generator. The corpus shows that the pipeline works, and says
nothing about real news.
"""

import csv
import random
import sys
from pathlib import Path

SYLLABLES = "ba cor del fi gan hul ix jor ka lum mer nov op pra quin ros sul tor um vex wil yor zen".split()  # noqa: SIM905
KINDS = ["airline", "bank", "brewer", "carmaker", "insurer", "publisher", "retailer", "shipbuilder"]
PLACES = ["Brazil", "Canada", "Egypt", "France", "India", "Japan", "Kenya", "Norway", "Peru", "Spain"]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
OPENINGS = [
    "In a statement released late on {day}, the {kind}",
    "After {count} months of talks with its lenders, the {kind}",
    "According to people close to the board, the {kind}",
    "Ending weeks of rumours in {elsewhere}, the {kind}",
    "To the surprise of analysts on {day}, the {kind}",
    "The {kind}",
]
EVENTS = [
    ("said it would lay off {number} workers at its plants in {place}", "to cut {number} jobs in {place}"),
    (
        "has agreed to acquire its smaller rival {other} for {number} million dollars",
        "buys {other} for {number} million",
    ),
    ("reported that its quarterly earnings grew by {share} percent", "profit rises {share} percent"),
    ("reported that its quarterly earnings shrank by {share} percent", "profit falls {share} percent"),
    ("has taken {other} to court in {place} over a patent", "sues {other} in {place}"),
    ("was ordered by regulators in {place} to pay {number} million dollars", "fined {number} million in {place}"),
    ("announced plans to set up {count} new branches across {place}", "to expand in {place}"),
]
ENDINGS = [
    "",
    ", a spokesperson said",
    ", sending its shares {move} percent higher",
    ", despite weak demand in {elsewhere}",
]


def pair(chance: random.Random) -> tuple[str, str]:
    name, other = ("".join(chance.sample(SYLLABLES, 3)).title() for _ in range(2))
    place, elsewhere = chance.sample(PLACES, 2)
    share, move = (f"{chance.uniform(1, 30):.1f}" for _ in range(2))
    facts = {"other": other, "place": place, "elsewhere": elsewhere, "share": share, "move": move}
    facts |= {"day": chance.choice(DAYS), "kind": chance.choice(KINDS)}
    facts |= {"count": str(chance.randint(2, 40)), "number": str(chance.randint(10, 990))}
    event, headline = chance.choice(EVENTS)
    source = f"{chance.choice(OPENINGS)} {name} {event}{chance.choice(ENDINGS)}."
    return source.format(**facts), f"{name} {headline}".format(**facts)


def write_table(path: Path, count: int, chance: random.Random) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("Text", "Headline"), *(pair(chance) for _ in range(count))])


def write_folder(folder: Path, training_pairs: int, chance: random.Random) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for split, count in (("train", training_pairs), ("valid", 100), ("test", 200)):
        for suffix, lines in zip(("src", "tgt"), zip(*(pair(chance) for _ in range(count)), strict=True), strict=True):
            (folder / f"{split}.{suffix}").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    output = Path(sys.argv[1])
    write = write_table if output.suffix == ".csv" else write_folder
    write(output, int(sys.argv[2]) if sys.argv[2:] else 4000, random.Random(1))
