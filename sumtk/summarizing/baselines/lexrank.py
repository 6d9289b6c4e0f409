"""LexRank with a threshold (Erkan and Radev 2004): PageRank over a graph that links a text's similar sentences.

The paper takes inverse document frequencies from a large corpus. There is none here, so each of the text's own
sentences counts as a document.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import regex

from sumtk.core.errors import SumtkError

THRESHOLD = 0.1  # two sentences are linked if their cosine is above this
JUMP = 0.15  # the chance that the random walk goes to any sentence instead of following a link
# Every pair of sentences is compared, so time and links can grow with the square of their number.
MOST_SENTENCES = 20_000
MOST_LINKS = 30_000_000
_STEPS = 200  # the error shrinks by a factor of 1 - JUMP at each
_SETTLED = 1e-12
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


def words_of(sentence: str) -> list[str]:
    """In Chinese and Japanese, each character."""
    return _WORD.findall(sentence.casefold())


def lexrank(sentences: Sequence[Sequence[str]], jump: float = JUMP) -> np.ndarray:
    """A score for each sentence, given as its words. The scores add up to 1."""
    count = len(sentences)
    if count > MOST_SENTENCES:
        raise SumtkError(f"LexRank takes at most {MOST_SENTENCES:,} sentences, not {count:,}. Split the text.")
    neighbours = _neighbours(sentences)
    degrees = np.array([len(each) for each in neighbours])
    linked = np.concatenate(neighbours)
    firsts = degrees.cumsum() - degrees
    scores = np.full(count, 1 / count)
    for _ in range(_STEPS):
        before = scores
        scores = jump / count + (1 - jump) * np.add.reduceat((before / degrees)[linked], firsts)
        if np.abs(scores - before).sum() < _SETTLED:
            break
    return scores


def _neighbours(sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """For each sentence, the numbers of those that it is linked to, itself included."""
    vectors = _unit_vectors(sentences)
    by_word: dict[str, dict[int, float]] = defaultdict(dict)
    for number, vector in enumerate(vectors):
        for word, weight in vector.items():
            by_word[word][number] = weight
    holders = {word: (np.array(list(own)), np.array(list(own.values()))) for word, own in by_word.items()}

    neighbours = []
    links = 0
    for number, vector in enumerate(vectors):
        cosines = np.zeros(len(vectors))
        for word, weight in vector.items():
            others, their_weights = holders[word]
            cosines[others] += weight * their_weights
        cosines[number] = 1
        neighbours.append(np.flatnonzero(cosines > THRESHOLD).astype(np.int32))
        links += len(neighbours[-1])
        if links > MOST_LINKS:
            raise SumtkError(f"LexRank takes at most {MOST_LINKS:,} pairs of similar sentences. Split the text.")
    return neighbours


def _unit_vectors(sentences: Sequence[Sequence[str]]) -> list[dict[str, float]]:
    """Each word's count times its inverse document frequency. A word that is in every sentence has no weight."""
    holding = Counter(word for words in sentences for word in set(words))
    idf = {word: np.log(len(sentences) / count) for word, count in holding.items()}
    vectors = []
    for words in sentences:
        weights = {word: count * idf[word] for word, count in Counter(words).items() if idf[word]}
        length = sum(weight**2 for weight in weights.values()) ** 0.5
        vectors.append({word: weight / length for word, weight in weights.items()})
    return vectors
