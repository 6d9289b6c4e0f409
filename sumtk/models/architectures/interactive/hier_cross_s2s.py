"""cross_s2s for documents: every layer attends to sentences as well as to words.

Huang et al. 2020 name this as future work and give no model. **These equations are ours.** The word encoder, the
decoder's LSTMs, the bottleneck and the notation are those of this package's __init__, as are the plain numbers.

j counts the source's sentences, n(i) is the sentence of word i, and Pos is a learned table of position vectors.
Beside each layer of the word encoder stands a layer of a sentence encoder.

    (H1)  m^k_j = the mean of h^k_i over the words of sentence j
    (H2)  g^k   = BiLSTM(m^k + g^{k-1})                            over the sentences, with g^0_j = Pos[j]

Decoder layer k makes its state s^k_t by (9), and attends to the sentences of its own depth.

    (H3)  u^k_{t,j} = w^k . tanh(Lin [s^k_t; g^k_j])
    (H4)  d^k_t     = sum_j softmax(u^k_t)_j g^k_j

A sentence's score then joins the scores of its words, as in the single layer of Nallapati et al. 2016. So a word's
weight is its own weight times its sentence's, normalised again.

    (H5)  e^k_{t,i} = v^k . tanh(Lin [s^k_t; h^k_i]) + u^k_{t,n(i)}     in place of (10); then (11) and (12) give c^k_t

Every layer's two contexts and its state meet at the output.

    (H6)  p_t = tanh(Lin [c^1_t; ...; c^r_t; d^1_t; ...; d^r_t; s^1_t; ...; s^r_t])     then (23) and (24)

Copying is on by default. It goes by the top layer's weights over words, and its gate reads the input of (H6). With
--no-copy the query is s^k_{t-1}, as in (10). --attention replaces the first term of (H5), and leaves (H3) as it is.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.architectures.interactive.stacked import LayerState, StackedModel, StackedOptions
from sumtk.models.attention.additive import Additive
from sumtk.models.attention.base import Attended, Keys, attend, by_source
from sumtk.models.base import Memory, Output
from sumtk.models.layers.embedding import LearnedPositions
from sumtk.models.layers.recurrent import LSTM, Encoder, direction_width, shifted

_SENTENCE_POSITIONS = 128  # later sentences share the last one's vector


@dataclass(frozen=True)
class HierCrossOptions(StackedOptions):
    copy: bool = True


class LayerKeys(NamedTuple):
    """What one decoder layer reads. J is the most sentences in a source of the batch."""

    words: Keys  # over S
    sentences: Keys  # over J
    sentence_of: Tensor  # [B, S]: n(i)


class LayerOutput(NamedTuple):
    states: Tensor  # [N, T, H]
    words: Attended
    sentences: Attended


def sentence_means(states: Tensor, batch: Batch) -> Tensor:
    """(H1): word states [B, S, H], which are zero at padding, to [B, J, H]."""
    sentence_of = batch.features["sentence"][..., None]
    empty = states.new_zeros(len(states), int(batch.sentence_counts.max()), states.size(2))
    sums = empty.scatter_add(1, sentence_of.expand_as(states), states)
    sizes = empty[..., :1].scatter_add(1, sentence_of, batch.mask[..., None].to(states.dtype))
    return sums / sizes.clamp(min=1)


class HierarchicalLayer(nn.Module):
    """A decoder layer that attends to the sentences, and then to the words, of its own depth."""

    def __init__(self, options: StackedOptions, input_dim: int) -> None:
        super().__init__()
        hidden = options.hidden_dim
        self.lstm = LSTM(input_dim, hidden)
        self.attention = options.make_attention(hidden, hidden, hidden)
        self.sentence_attention = Additive(hidden, hidden, hidden)
        self.current_query = options.current_query

    def forward(self, inputs: Tensor, keys: LayerKeys, state: LayerState) -> tuple[LayerOutput, LayerState]:
        states, lstm_state = self.lstm(inputs, state.lstm)  # (9)
        query = states if self.current_query else shifted(state.lstm[0], states)
        rows, steps = query.shape[:2]

        # [B, K*T, J]: the K hypotheses of a source share its sentences.
        scores = self.sentence_attention.scores(by_source(query, len(keys.sentence_of)), keys.sentences.keys)  # (H3)
        sentences = attend(scores.view(rows, steps, -1), keys.sentences)  # (H4)

        at_words = scores.gather(2, keys.sentence_of[:, None].expand(-1, scores.size(1), -1)).view(rows, steps, -1)
        words, attention_state = self.attention(query, keys.words, state.attention, at_words)  # (H5)
        return LayerOutput(states, words, sentences), LayerState(lstm_state, attention_state)


@ARCHITECTURES.register("hier_cross_s2s")
class HierCrossS2S(StackedModel):
    """cross_s2s with attention over sentences and over words in every layer, for documents (our equations)."""

    Options = HierCrossOptions
    search_defaults = {"beam": 4, "no_repeat_ngram_size": 3}
    presets = {"small": {"layers": 2, "batch_size": 16}}

    def __init__(self, options: HierCrossOptions, vocabulary: Vocabulary) -> None:
        hidden = options.hidden_dim
        super().__init__(options, vocabulary, features=3 * options.layers * hidden)
        self.sentence_positions = LearnedPositions(hidden, _SENTENCE_POSITIONS)
        self.sentence_encoder = nn.ModuleList(
            Encoder("lstm", hidden, direction_width(hidden)) for _ in range(options.layers)
        )
        self.decoder: Any = nn.ModuleList(
            HierarchicalLayer(options, hidden if number else options.embed_dim) for number in range(options.layers)
        )

    def encode(self, batch: Batch) -> Memory:
        sentence_of = batch.features["sentence"]
        most = int(batch.sentence_counts.max())
        is_sentence = torch.arange(most, device=sentence_of.device) <= sentence_of.amax(1, keepdim=True)
        sentences = self.sentence_positions.span(most)
        keys = []
        initial = []
        for layer, encoder, words in zip(self.decoder, self.sentence_encoder, self.encode_layers(batch), strict=True):
            inputs = self.dropout(sentence_means(words.states, batch) + sentences)
            sentences = encoder(inputs, is_sentence, batch.sentence_counts).states  # (H2)
            word_keys = layer.attention.prepare(words.states, batch.mask)
            sentence_keys = layer.sentence_attention.prepare(sentences, is_sentence)
            keys.append(LayerKeys(word_keys, sentence_keys, sentence_of))
            initial.append(LayerState(lstm=(words.final, words.cell)))
        return Memory(batch.source, batch.mask, keys, initial)

    def decode(self, tokens: Tensor, memory: Memory, state: list[LayerState]) -> tuple[Output, list[LayerState]]:
        outputs = []
        next_state = []
        inputs = self.embedding(tokens)
        for layer, keys, layer_state in zip(self.decoder, memory.keys, state, strict=True):
            output, layer_state = layer(self.dropout(inputs), keys, layer_state)  # (9), (H3) to (H5)
            outputs.append(output)
            next_state.append(layer_state)
            inputs = output.states
        words = [output.words for output in outputs]
        sentences = [output.sentences for output in outputs]
        states = [output.states for output in outputs]
        return self.read_out(words + sentences, states, layers=words), next_state  # (H6)
