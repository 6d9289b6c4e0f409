"""Word vectors in the text format of word2vec, GloVe and fastText."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sumtk.core.errors import SumtkError
from sumtk.data.vocabulary import Vocabulary
from sumtk.documents.lines import UNDECODED, read_lines

log = logging.getLogger("sumtk")


def read_word_vectors(path: Path, vocabulary: Vocabulary, dim: int) -> tuple[list[int], np.ndarray]:
    """The ids of the vocabulary's words that the file has, and their vectors. A word in another case serves too."""
    found: dict[int, np.ndarray] = {}
    first = True
    for number, cells in _rows(path):
        # After the first line, further cells are a word with spaces in it, as GloVe has a few.
        if len(cells) <= dim or (first and len(cells) != dim + 1):
            raise SumtkError(
                f"{path}, line {number}: {len(cells) - 1} numbers, but --embed-dim is {dim}. Make them agree."
            )
        first = False
        word = " ".join(cells[:-dim])
        index = vocabulary.ids.get(word) or vocabulary.ids.get(word.lower())
        if index and (word in vocabulary.ids or index not in found):
            try:
                with np.errstate(over="ignore"):  # a number too large becomes infinite, and is refused as that
                    found[index] = np.asarray_chkfinite(cells[-dim:], np.float32)
            except ValueError:
                raise SumtkError(f"{path}, line {number}: expected a word and {dim} finite numbers. Mend it.") from None
    if not found:
        raise SumtkError(f"{path} has a vector for none of the vocabulary's words.")
    log.info("%s has vectors for %d of %d words.", path, len(found), len(vocabulary.words))
    return list(found), np.stack(list(found.values()))


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that holds a word. word2vec cuts long words, even inside a letter."""
    skipped = []
    for number, line in enumerate(read_lines(path, strict=False), 1):
        cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
        is_header = number == 1 and len(cells) == 2 and "".join(cells).isdigit()  # "COUNT WIDTH"
        if number <= 2 and ("\0" in line or UNDECODED in "".join(cells[1:])):
            raise SumtkError(f"{path} is not UTF-8 text. Save the vectors in the text format, not the binary one.")
        if UNDECODED in line:
            skipped.append(number)
        elif cells and not is_header:
            yield number, cells
    if skipped:
        message = "%s: skipped %s of its lines, which are not UTF-8. The first is line %d."
        log.warning(message, path, f"{len(skipped):,}", skipped[0])
