import json
from pathlib import Path


def as_given():
    return [json.loads(line) for line in Path("text/valid.raw.jsonl").read_text().splitlines()]


def test_each_kept_validation_pair_is_stored_as_it_was_given(sumtk):
    rows = [
        {"source": ["Acme  rose 5%.", "It fell\u2028later."], "target": ["Acme up\nThen down", " ", "Café"]},
        {"source": "No summary.", "target": ""},
        {"source": "Rain fell.", "target": "Rain"},
    ]
    Path("a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for _ in range(2):  # the second run replaces the folder
        sumtk("preprocess", "--train", "a.jsonl", "--valid", "a.jsonl", "--bpe-merges", 2)
    assert as_given() == [
        {"source": rows[0]["source"], "references": ["Acme up\nThen down", "Café"], "tags": None},
        {"source": "Rain fell.", "references": ["Rain"], "tags": None},
    ]
    assert Path("text/valid.src").read_text().count("\n") == 2


def test_drawn_validation_pairs_keep_their_order_and_tags(sumtk):
    names = ["Ann", "Bob", "Cy", "Di", "Ed"]
    Path("all.src").write_text("".join(f"{name} left\n" for name in names))
    Path("all.src.pos").write_text("".join(f"{name}-tag V\n" for name in names))
    Path("all.tgt").write_text("Gone\n" * 5)
    sumtk("preprocess", "--train", "all", "--valid-size", 3, "--tags", "files")
    drawn = [line.split()[0].title() for line in Path("text/valid.src").read_text().splitlines()]
    assert len(drawn) == 3
    assert as_given() == [
        {"source": f"{name} left", "references": ["Gone"], "tags": {"pos": [f"{name}-tag", "V"]}} for name in drawn
    ]
