"""Word vectors in the text format of word2vec, GloVe and fastText."""

import logging
from pathlib import Path

import numpy as np

from sumtk.data.vocabulary import Vocabulary
from sumtk.errors import SumtkError
from sumtk.reading.lines import read_lines


def read_word_vectors(path: Path, vocabulary: Vocabulary, dim: int) -> tuple[list[int], np.ndarray]:
    """The ids of the vocabulary's words that the file has, and their vectors. A word in another case serves too."""
    found: dict[int, np.ndarray] = {}
    first = True
    for number, line in enumerate(read_lines(path), 1):
        cells = line.replace("\t", " ").strip(" ").split(" ")
        if cells == [""] or (number == 1 and len(cells) == 2 and "".join(cells).isdigit()):  # "COUNT WIDTH"
            continue
        if len(cells) <= dim or (first and len(cells) != dim + 1):
            raise SumtkError(
                f"{path}, line {number}: {len(cells) - 1} numbers, but --embed-dim is {dim}. Make them agree."
            )
        word, first = " ".join(cells[:-dim]), False
        index = vocabulary.ids.get(word) or vocabulary.ids.get(word.lower())
        if index and (word in vocabulary.ids or index not in found):
            try:
                found[index] = np.asarray_chkfinite(cells[-dim:], np.float32)
            except ValueError as error:
                raise SumtkError(f"{path}, line {number}: expected a word and {dim} numbers ({error}).") from error
    if not found:
        raise SumtkError(f"{path} has a vector for none of the vocabulary's words.")
    logging.getLogger("sumtk").info("%s has vectors for %d of %d words.", path, len(found), len(vocabulary.words))
    return list(found), np.stack(list(found.values()))
