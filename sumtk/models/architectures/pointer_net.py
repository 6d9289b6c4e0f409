"""Vinyals, Fortunato and Jaitly 2015, "Pointer Networks", as a summarizer that deletes and reorders.

Target words that the source lacks are left out of the target, in training and in validation's loss. A word that
occurs twice gets the probability of both positions. Our choices: an input element is a word's embedding with a
position signal, the decoder is fed the mean of the elements that hold the chosen word, and the start input and the
key that means "stop" are learned.
"""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import Memory, Model, ModelOptions, Output
from sumtk.models.heads import PointerHead
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding, add_sinusoids
from sumtk.models.layers.pointer import PointerCore


@dataclass(frozen=True)
class PointerNetOptions(ModelOptions):
    embed_dim: int = 256
    hidden_dim: int = 256


@ARCHITECTURES.register("pointer_net")
class PointerNet(Model):
    """Writes nothing but words of its input, by pointing at them (Vinyals et al. 2015)."""

    Options = PointerNetOptions
    training_defaults = {"optimizer": "sgd", "lr": 1.0, "clip_norm": 2, "batch_size": 128}

    def __init__(self, options: PointerNetOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.embedding = Embedding(len(vocabulary), options.embed_dim)
        self.dropout = Dropout(options.dropout)
        self.core = PointerCore(options.embed_dim, options.hidden_dim)
        self.head = PointerHead(len(vocabulary))

    def encode(self, batch: Batch) -> Memory:
        elements = self.dropout(add_sinusoids(self.embedding(batch.source)))
        return self.core.encode(elements, batch.source, batch.mask, batch.lengths)

    def decode(self, tokens: Tensor, memory: Memory, state: Any) -> tuple[Output, Any]:
        return self.core.decode(tokens, memory, state)
