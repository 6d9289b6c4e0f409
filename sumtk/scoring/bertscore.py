"""BERTScore (Zhang et al. 2020), as the bert-score package computes it without idf weights or rescaling.

Each token is matched with the token of the other text whose vector has the highest cosine with its own. Precision is
the mean of those cosines over the hypothesis, and recall the mean over the reference.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sumtk.core.errors import SumtkError
from sumtk.core.progress import progress
from sumtk.scoring.judging_model import JudgingModel, encodable
from sumtk.scoring.measured import Measured
from sumtk.scoring.other_measures import MeasureOptions, Texts
from sumtk.scoring.rouge.counting import ratio
from sumtk.scoring.signature import count_references, signature_line
from sumtk.text.alphabet import is_foreign
from sumtk.text.sentences import unmarked

log = logging.getLogger("sumtk")
_EXAMPLES_AT_ONCE = 128  # whose vectors are in memory together
ENGLISH, MULTILINGUAL = "FacebookAI/roberta-large", "google-bert/bert-base-multilingual-cased"  # as in bert-score
# The layers that bert-score's authors chose on WMT16, by a model's name without its owner.
LAYERS = {
    "roberta-large": 17, "roberta-base": 10, "roberta-large-mnli": 19, "distilroberta-base": 5,
    "bert-base-uncased": 9, "bert-large-uncased": 18, "bert-base-multilingual-cased": 9, "bert-base-chinese": 8,
    "distilbert-base-uncased": 5, "distilbert-base-multilingual-cased": 5,
    "xlm-roberta-base": 9, "xlm-roberta-large": 17,
    "deberta-base-mnli": 9, "deberta-large-mnli": 18, "deberta-xlarge-mnli": 40,
    "bart-base": 6, "bart-large": 10, "bart-large-mnli": 11, "scibert_scivocab_uncased": 8,
}  # fmt: skip


class _Vectors(NamedTuple):
    """Of one text."""

    tokens: Tensor  # [length, width], each of norm 1
    counted: Tensor  # [length]. The marks at a text's ends can be matched with, and are left out of its own mean


class BertScore:
    def __init__(self, options: MeasureOptions, texts: Texts) -> None:
        self._references = texts.references
        self._prefix = " " if options.bertscore_prefix_space else ""
        name = options.bertscore_model
        if name is None:
            name = MULTILINGUAL if is_foreign([text for row in texts.references for text in row]) else ENGLISH
        self._judge = JudgingModel(name, "--bertscore-model", options.device)
        layer = _choose_layer(name, options.bertscore_layer, self._judge.config.num_hidden_layers)
        self._judge.config.num_hidden_layers = layer  # those above it are never built
        model = self._judge.load("AutoModel")
        self._encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        parts = {
            "model": name,
            "revision": self._judge.revision,
            "layer": layer,
            "prefix-space": "yes" if self._prefix else "no",
            "idf": "no",
            "rescaled": "no",
            "refs": count_references(texts.references),
        }
        self._signature = signature_line(parts)

    def measure(self, summaries: Sequence[str]) -> Measured:
        examples = []
        too_long: set[str] = set()
        with progress("BERTScore", len(summaries), "summaries") as advance:
            for start in range(0, len(summaries), _EXAMPLES_AT_ONCE):
                offered = summaries[start : start + _EXAMPLES_AT_ONCE]
                wanted = self._references[start : start + _EXAMPLES_AT_ONCE]
                vectors = self._embed([*offered, *(text for row in wanted for text in row)], too_long)
                for summary, row in zip(offered, wanted, strict=True):
                    figures = [_match(vectors.get(summary), vectors.get(reference)) for reference in row]
                    examples.append(np.max(figures, axis=0))  # each figure's best reference may be another
                advance(len(offered))
        if too_long:
            message = "BERTScore read only the first %s tokens of %s texts, which is all that %s can."
            log.warning(message, f"{self._judge.longest:,}", f"{len(too_long):,}", self._judge.name)
        return Measured(self._signature, 100 * np.array(examples).clip(0, 1))

    def pitfalls(self, summaries: Sequence[str]) -> list[str]:
        return []

    @torch.inference_mode()
    def _embed(self, texts: list[str], too_long: set[str]) -> dict[str, _Vectors]:
        """Empty texts are left out. Those that had to be cut are added to `too_long`."""
        tokenizer = self._judge.tokenizer
        marks = {tokenizer.cls_token_id, tokenizer.sep_token_id}
        kept = []
        encoded = []
        for text in dict.fromkeys(texts):
            plain = encodable(unmarked(text)).strip()
            ids = tokenizer.encode(self._prefix + plain, verbose=False)
            if len(ids) > self._judge.longest:
                too_long.add(text)
                ids = tokenizer.encode(self._prefix + plain, truncation=True, max_length=self._judge.longest)
            if plain and not marks.issuperset(ids):
                kept.append(text)
                encoded.append({"input_ids": ids, "attention_mask": [1] * len(ids)})
        vectors = {}
        for places, batch in self._judge.batches(encoded):
            states = torch.nn.functional.normalize(self._encoder(**batch)[0], dim=-1).cpu()
            for place, row in zip(places, states, strict=True):
                ids = encoded[place]["input_ids"]
                vectors[kept[place]] = _Vectors(row[: len(ids)], torch.tensor([each not in marks for each in ids]))
        return vectors


def _choose_layer(name: str, layer: int | None, layers: int) -> int:
    if layer is None:
        layer = LAYERS.get(name.rstrip("/").rpartition("/")[2])
    if layer is None:
        raise SumtkError(f"sumtk knows no usual layer for '{name}'. Give --bertscore-layer, from 0 to {layers}.")
    if layer > layers:
        raise SumtkError(f"'{name}' has no layer {layer}. Give --bertscore-layer, from 0 to {layers}.")
    return layer


def _match(hypothesis: _Vectors | None, reference: _Vectors | None) -> tuple[float, float, float]:
    """F1, precision and recall."""
    if hypothesis is None or reference is None:
        return 0.0, 0.0, 0.0
    cosines = hypothesis.tokens @ reference.tokens.T
    precision = cosines.amax(dim=1)[hypothesis.counted].mean().item()
    recall = cosines.amax(dim=0)[reference.counted].mean().item()
    return ratio(2 * precision * recall, precision + recall), precision, recall
