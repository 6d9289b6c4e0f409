"""The flags of every command that reads a user's files."""

from dataclasses import dataclass
from typing import Literal

from sumtk.core.errors import SumtkError
from sumtk.core.options import option


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = option("utf-8", "The encoding of the files that are read. A byte-order mark overrules it.")
    input_format: Literal["lines", "csv", "tsv", "jsonl", "json", "parquet"] | None = option(
        None, "The format of stdin, or of a file whose name does not give it."
    )
    delimiter: str | None = option(
        None, "The character between a table's fields, or tab. By default the header's, or else the format's."
    )
    header: bool | None = option(None, "Whether the first row of a CSV or TSV file names its fields.")
    quoting: bool | None = option(None, "Whether quotation marks enclose the fields of a CSV or TSV file, or are text.")
    min_rating: int | None = option(
        None, "Of an LCSTS file, read only the pairs rated this or more. The standard sets take 3.", min=1, max=5
    )

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise SumtkError(f"--delimiter takes one character, such as ';', or the word tab, not {self.delimiter!r}.")
