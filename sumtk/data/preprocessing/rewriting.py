"""The second pass of `preprocess`, which needs the counts of the first: cutting words by BPE."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from sumtk.core.progress import progress
from sumtk.data.preprocessing.parallel import ordered_map
from sumtk.text.pipeline import Pipeline
from sumtk.text.tokens import SENTENCE_MARKS

_CHUNK_BYTES = 1 << 19


@dataclass(frozen=True)
class Rewriting:
    pipeline: Pipeline

    def __call__(self, columns: list[list[bytes]]) -> list[bytes]:
        """Rewrite a chunk of a text file. Any further columns are its tags, which BPE pieces repeat."""
        written: list[list[str]] = [[] for _ in columns]
        for line, *tag_lines in zip(*columns, strict=True):
            pieces = list(map(self.pipeline.pieces, line.decode().split()))
            for output, tags in zip(written[1:], tag_lines, strict=True):
                sizes = (len(word) for word in pieces if word[0] not in SENTENCE_MARKS)
                output.append(" ".join(" ".join([t] * n) for t, n in zip(tags.decode().split(), sizes, strict=True)))
            written[0].append(" ".join([piece for word in pieces for piece in word]))
        return ["\n".join([*lines, ""]).encode() for lines in written]

    def rewrite(self, text: Path, tags: Sequence[Path], lines: int, workers: int) -> None:
        paths = [text, *tags]
        drafts = [path.replace(path.with_name(path.name + ".draft")) for path in paths]
        with ExitStack() as stack:
            inputs = [stack.enter_context(draft.open("rb")) for draft in drafts]
            outputs = [stack.enter_context(path.open("wb")) for path in paths]
            advance = stack.enter_context(progress(f"Writing {text.name}", lines, "lines"))

            def chunks() -> Iterator[list[list[bytes]]]:
                while first := inputs[0].readlines(_CHUNK_BYTES):
                    yield [first, *([other.readline() for _ in first] for other in inputs[1:])]

            for blocks in ordered_map(self, chunks(), workers):
                for output, block in zip(outputs, blocks, strict=True):
                    output.write(block)
                advance(blocks[0].count(b"\n"))
        for draft in drafts:
            draft.unlink()
