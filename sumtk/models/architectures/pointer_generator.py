"""See, Liu and Manning 2017, "Get To The Point: Summarization with Pointer-Generator Networks".

This is the form of the authors' code, which has two things that the paper's equations lack: an affine map of the
decoder's input, and the LSTM's cell in the attention query and the gate. Departures: the loss is averaged over the
batch's tokens, not within each example first; search starts from a zero context, as training does; the LSTMs have
PyTorch's two biases. Add coverage to a trained model with `--init-from MODEL --criterion coverage`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.attention.base import Attended
from sumtk.models.base import AttentionOptions, Memory, Model, Output
from sumtk.models.heads import make_head
from sumtk.models.layers.dropout import Dropout
from sumtk.models.layers.embedding import Embedding
from sumtk.models.layers.initialise import initialise_matrices, initialise_uniform
from sumtk.models.layers.recurrent import LSTM, Encoder, LSTMState
from sumtk.models.nest import unroll
from sumtk.models.reuse import affine


@dataclass(frozen=True)
class PointerGeneratorOptions(AttentionOptions):
    embed_dim: int = 128
    hidden_dim: int = 256
    copy: bool = True
    embed_std: float = option(1e-4, "Standard deviation of the first embeddings.", min=0, from_scratch=True)


class PointerState(NamedTuple):
    lstm: LSTMState
    context: Tensor  # [N, 1, 2H]: of the previous step
    attention: Any = None  # the mechanism's own state, such as coverage


@ARCHITECTURES.register("pointer_generator")
class PointerGenerator(Model):
    """An attentive LSTM that generates or copies each word, with optional coverage (See et al. 2017)."""

    Options = PointerGeneratorOptions
    training_defaults = {"optimizer": "adagrad", "lr": 0.15, "lr_scheduler": "fixed", "clip_norm": 2, "batch_size": 16}
    search_defaults = {"beam": 4}
    presets = {"small": {"embed_std": 0.5}}

    def __init__(self, options: PointerGeneratorOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        size = len(vocabulary)
        embed = options.embed_dim
        hidden = options.hidden_dim
        self.embedding = Embedding(size, embed)
        self.dropout = Dropout(options.dropout)
        self.encoder = Encoder("lstm", embed, hidden)
        self.reduce_hidden = nn.Linear(2 * hidden, hidden)
        self.reduce_cell = nn.Linear(2 * hidden, hidden)
        self.merge = nn.Linear(embed + 2 * hidden, embed)
        self.decoder = LSTM(embed, hidden)
        self.attention = options.make_attention(2 * hidden, 2 * hidden, 2 * hidden)
        self.readout = nn.Linear(3 * hidden, hidden)
        self.head = head = make_head(size, hidden, options.copy, gate_dim=4 * hidden + embed)

        initialise_matrices(self, nn.init.xavier_uniform_)
        for layer in (self.encoder, self.decoder):
            initialise_uniform(layer, 0.02)
            for name, bias in layer.named_parameters():
                if "bias_ih" in name:
                    nn.init.ones_(bias[hidden : 2 * hidden])  # TensorFlow's forget gate
        for weight in (self.reduce_hidden.weight, self.reduce_cell.weight, head.weight):
            nn.init.normal_(weight, std=1e-4)
        nn.init.normal_(self.embedding.weight, std=options.embed_std)

    def encode(self, batch: Batch) -> Memory:
        states, final, cell = self.encoder(self.dropout(self.embedding(batch.source)), batch.mask, batch.lengths)
        lstm = self.reduce_hidden(final).relu(), self.reduce_cell(cell).relu()
        initial = PointerState(lstm, context=torch.zeros_like(final))
        return Memory(batch.source, batch.mask, self.attention.prepare(states, batch.mask), initial)

    def decode(self, tokens: Tensor, memory: Memory, state: PointerState) -> tuple[Output, PointerState]:
        def step(word: Tensor, state: PointerState) -> tuple[tuple[Tensor, Tensor, Tensor, Attended], PointerState]:
            merged = affine(self.merge, torch.cat([word, state.context], dim=-1))
            _, (hidden, cell) = self.decoder(merged, state.lstm)
            attended, attention = self.attention(torch.cat([cell, hidden], dim=-1), memory.keys, state.attention)
            return (merged, hidden, cell, attended), PointerState((hidden, cell), attended.context, attention)

        (merged, hidden, cell, attended), state = unroll(step, self.dropout(self.embedding(tokens)), state)
        readout = self.readout(self.dropout(torch.cat([hidden, attended.context], dim=-1)))
        gate_input = torch.cat([attended.context, cell, hidden, merged], dim=-1)
        return Output(readout, attended.weights, gate_input, attended.facts), state
