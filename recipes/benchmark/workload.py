"""The synthetic text that both tools work on, and the arithmetic that it needs."""

from pathlib import Path

import numpy as np

WIDTH, LAYERS, WORDS, BATCH, BEAM = 512, 3, 50_000, 64, 12
SOURCE_LENGTHS = (21, 26, 31, 36, 41)  # one training batch of each, as bucketing a large corpus gives
SOURCE, TARGET, OUTPUT = 31, 8, 10
SPELLINGS = np.array(["".join(chr(97 + n // 26**at % 26) for at in range(4)) for n in range(WORDS - 4)], dtype=object)
_ZIPF = np.cumsum(1 / np.arange(1, len(SPELLINGS) + 1))


def zipf_lines(lengths: np.ndarray, random: np.random.Generator) -> str:
    words = SPELLINGS[np.searchsorted(_ZIPF, random.random(lengths.sum()) * _ZIPF[-1])].tolist()
    return "".join(" ".join(words[end - n : end]) + "\n" for n, end in zip(lengths, lengths.cumsum(), strict=True))


def write(folder: Path) -> None:
    random = np.random.default_rng(1)
    every_word = "".join(" ".join(part) + "\n" for part in np.array_split(SPELLINGS, 5000))
    sources = np.repeat(SOURCE_LENGTHS, BATCH)
    texts = {
        "words.src": every_word,
        "words.tgt": zipf_lines(np.full(5000, TARGET), random),
        "train.src": zipf_lines(sources, random),
        "train.tgt": zipf_lines(random.integers(TARGET - 4, TARGET + 5, len(sources)), random),
        "test.src": zipf_lines(random.permutation(np.resize(np.arange(SOURCE - 7, SOURCE + 8), 2048)), random),
        "one.src": zipf_lines(np.array([SOURCE]), random),
        "one.tgt": zipf_lines(np.array([TARGET]), random),
        "vocabulary": "".join(f"{word}\t{WORDS - rank}\n" for rank, word in enumerate(SPELLINGS)),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)


def _per_token(arch: str, words: float, source: int) -> tuple[float, float]:
    """Floating-point operations of the matrix products for one source token, and for one target token."""
    attentions = 1 if arch == "s2s" else LAYERS
    encoder = 6 * LAYERS + attentions
    decoder = 8 * LAYERS + attentions + (4 + 2 if arch == "s2s" else 2 * LAYERS + 2)
    return 2 * encoder * WIDTH**2, 2 * (decoder * WIDTH + words + 2 * attentions * source) * WIDTH


def training_flop(arch: str, shortlist: int = 0) -> float:
    """For one target token, EOS included."""
    encoder, decoder = _per_token(arch, shortlist or WORDS, SOURCE)
    return 3 * (encoder * SOURCE / (TARGET + 1) + decoder)


def search_flop(arch: str, shortlist: int = 0, source: int = SOURCE, output: int = OUTPUT) -> float:
    """For one sentence. The first step has a single hypothesis."""
    encoder, decoder = _per_token(arch, shortlist + source if shortlist else WORDS, source)
    return encoder * source + decoder * (1 + BEAM * (output - 1))
