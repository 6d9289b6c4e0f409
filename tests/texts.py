"""Writing text files for `preprocess`, and reading them back."""

from pathlib import Path

from sumtk.documents.readers import column_request, read_records

NONE = ("--tokenizer", "none", "--min-count", 1)
SPLITS = ("--train", "train", "--valid", "valid")


def write(name, lines):
    Path(name).write_bytes("".join(line + "\n" for line in lines).encode())


def read(name):
    return Path("text", name).read_bytes().decode().split("\n")[:-1]


def pairs(prefix, sources, targets):
    write(f"{prefix}.src", sources)
    write(f"{prefix}.tgt", targets)


def read_column(path, role, field, options):
    """The lines of a plain file, or one field of a table."""
    return (record[0][0] for record in read_records(column_request(path, role, field, options)))
