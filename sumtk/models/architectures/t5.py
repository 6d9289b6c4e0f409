"""Raffel et al. 2020, "Exploring the Limits of Transfer Learning with a Unified Text-to-Text Transformer", and its
instruction-tuned form Flan-T5 (Chung et al. 2022). It starts from published weights, whose config sets its sizes.

Each block is x + f(norm(x)), with a norm that only rescales. No layer has a bias, and attention scores are not scaled.
Positions enter as a learned bias on those scores, by the distance between two tokens. The original has a ReLU in its
feed-forward blocks and ties its output layer; Flan-T5 has a gated GELU and does not.
Departure: fine-tuning uses AdamW, not Adafactor.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sumtk.core.options import option
from sumtk.core.registry import ARCHITECTURES
from sumtk.data.batch import Batch
from sumtk.data.vocabulary import Vocabulary
from sumtk.models.base import Memory, Output
from sumtk.models.history import History, key_positions, next_positions
from sumtk.models.layers.adapters import AdaptableLinear, train_adapters_only
from sumtk.models.layers.dropout import drop
from sumtk.models.layers.multi_head import KeyValue, MultiHeadAttention
from sumtk.models.layers.unpadding import Unpadding
from sumtk.models.pretrained.model import OUTPUT_BIAS, PretrainedModel, PretrainedOptions, Shape
from sumtk.models.pretrained.pieces import Controls
from sumtk.models.pretrained.published import Published


@dataclass(frozen=True)
class T5Options(PretrainedOptions):
    pretrained: str = "google/flan-t5-small"


@dataclass(frozen=True)
class T5Config:
    """The keys of config.json, with the values that stand for those left out."""

    vocab_size: int = option(32128, "", min=4, max=1_000_000)
    d_model: int = option(512, "", min=1, max=100_000)
    d_kv: int = option(64, "", min=1, max=10_000)
    d_ff: int = option(2048, "", min=1, max=1_000_000)
    num_layers: int = option(6, "", min=1, max=1000)
    num_decoder_layers: int | None = option(None, "", min=1, max=1000)
    num_heads: int = option(8, "", min=1, max=1000)
    relative_attention_num_buckets: int = option(32, "", min=4, max=10_000)
    relative_attention_max_distance: int = option(128, "", min=2, max=100_000)
    feed_forward_proj: Literal["relu", "gated-gelu"] = "relu"
    layer_norm_epsilon: float = 1e-6
    dropout_rate: float = option(0.1, "", min=0, max=0.99)
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool | None = None  # before this key existed, the one above said it
    n_positions: int = option(512, "", min=1)
    pad_token_id: int = option(0, "", min=0)
    eos_token_id: int = option(1, "", min=0)
    decoder_start_token_id: int | None = option(None, "", min=0)


class DistanceBias(nn.Module):
    """A learned number for each head and bucket of distances. Near distances have a bucket each, and far ones share."""

    buckets: Tensor

    def __init__(self, config: T5Config, both_ways: bool) -> None:
        super().__init__()
        count = config.relative_attention_num_buckets
        self.farthest = config.relative_attention_max_distance
        self.weight = nn.Parameter(torch.zeros(count, config.num_heads))

        offsets = torch.arange(-self.farthest, self.farthest + 1)  # the key's position less the query's
        per_side = count // 2 if both_ways else count
        distances = offsets.abs() if both_ways else (-offsets).clamp(min=0)
        exact = per_side // 2
        steps = torch.log(distances.clamp(min=1) / exact) / math.log(max(self.farthest, exact + 1) / exact)
        shared = (exact + (steps * (per_side - exact)).long()).clamp(max=per_side - 1)
        buckets = torch.where(distances < exact, distances, shared)
        if both_ways:
            buckets = torch.where(offsets > 0, buckets + per_side, buckets)
        self.register_buffer("buckets", buckets, persistent=False)

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        """[1, heads, T, length] for the positions of `queries` [T] and `keys` [length]."""
        offsets = (keys - queries[:, None]).clamp(-self.farthest, self.farthest)
        return F.embedding(self.buckets[offsets + self.farthest], self.weight).permute(2, 0, 1)[None].contiguous()


def _attention(config: T5Config) -> MultiHeadAttention:
    return MultiHeadAttention(config.d_model, config.num_heads, config.d_kv, bias=False, scale=1.0)


def _norm(config: T5Config) -> nn.Module:
    return nn.RMSNorm(config.d_model, config.layer_norm_epsilon)


class FeedForward(nn.Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        gated = config.feed_forward_proj == "gated-gelu"
        self.norm = _norm(config)
        self.gate = AdaptableLinear(config.d_model, config.d_ff, bias=False) if gated else None
        self.expand = AdaptableLinear(config.d_model, config.d_ff, bias=False)
        self.contract = AdaptableLinear(config.d_ff, config.d_model, bias=False)

    def forward(self, states: Tensor, dropout: float) -> Tensor:
        normed = self.norm(states)
        inner = self.expand(normed)
        inner = F.gelu(self.gate(normed), approximate="tanh") * inner if self.gate else inner.relu()
        return states + drop(self.contract(drop(inner, dropout)), dropout)


class EncoderLayer(nn.Module):
    def __init__(self, config: T5Config) -> None:
        super().__init__()
        self.own_norm = _norm(config)
        self.own = _attention(config)
        self.feed_forward = FeedForward(config)

    def forward(self, states: Tensor, unpadding: Unpadding, bias: Tensor, dropout: float) -> Tensor:
        states = states + drop(self.own.within(self.own_norm(states), unpadding, bias, dropout), dropout)
        return self.feed_forward(states, dropout)


class DecoderLayer(nn.Module):
    def __init__(self, config: T5Config, shows_attention: bool) -> None:
        super().__init__()
        self.own_norm = _norm(config)
        self.own = _attention(config)
        self.source_norm = _norm(config)
        self.source = _attention(config)
        self.feed_forward = FeedForward(config)
        self.shows_attention = shows_attention

    def forward(
        self, states: Tensor, past: History | None, bias: Tensor, source: KeyValue, mask: Tensor, dropout: float
    ) -> tuple[Tensor, History, Tensor | None]:
        mixed, past = self.own.to_past(self.own_norm(states), past, bias, dropout)
        states = states + drop(mixed, dropout)
        mixed, attention = self.source.to_source(self.source_norm(states), source, mask, dropout, self.shows_attention)
        states = states + drop(mixed, dropout)
        return self.feed_forward(states, dropout), past, attention


@ARCHITECTURES.register("t5")
class T5(PretrainedModel):
    """A pretrained T5 or Flan-T5, fine-tuned with a prompt (Raffel et al. 2020)."""

    Options = T5Options
    family = "t5"
    default_prompt = "summarize: {text}"
    export_class = "T5ForConditionalGeneration"
    overflows_in_fp16 = True
    training_defaults = {**PretrainedModel.training_defaults, "lr": 5e-4}
    adapter_lr = 1.5e-3
    search_defaults = {"beam": 4, "lenpen": 1.0, "no_repeat_ngram_size": 3, "early_stopping": True}

    @classmethod
    def shape_of(cls, published: Published) -> Shape:
        config = published.read_config(T5Config)
        start = config.pad_token_id if config.decoder_start_token_id is None else config.decoder_start_token_id
        controls = Controls(config.pad_token_id, config.eos_token_id, start_of_text=None, decoder_prefix=(start,))
        return Shape(config.vocab_size, config.d_model, controls, source_len=config.n_positions, positions=None)

    def __init__(self, options: PretrainedOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.config = config = self.published.read_config(T5Config)
        self.encoder_bias = DistanceBias(config, both_ways=True)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.num_layers))
        self.encoder_norm = _norm(config)
        depth = config.num_decoder_layers or config.num_layers
        self.decoder_bias = DistanceBias(config, both_ways=False)
        self.decoder: Any = nn.ModuleList(DecoderLayer(config, number == depth - 1) for number in range(depth))
        self.decoder_norm = _norm(config)
        self.numbers_per_token = 2 * depth * config.num_heads * config.d_kv
        scaled = config.tie_word_embeddings if config.scale_decoder_outputs is None else config.scale_decoder_outputs
        self.output_scale = config.d_model**-0.5 if scaled else 1.0
        if options.lora_rank:
            train_adapters_only(self, options.lora_rank)

    def encode(self, batch: Batch) -> Memory:
        dropout = self.dropout_now(self.config.dropout_rate)
        positions = torch.arange(batch.source.size(1), device=batch.source.device)
        bias = self.encoder_bias(positions, positions).where(batch.mask[:, None, None], -torch.inf)
        unpadding = Unpadding(batch)
        states = drop(self.embedding(unpadding.remove(batch.source)), dropout)
        for layer in self.encoder:
            states = self.run_layer(layer, states, unpadding, bias, dropout)
        states = drop(self.encoder_norm(states), dropout)
        return Memory(batch.source, batch.mask, [layer.source.read(states, unpadding) for layer in self.decoder])

    def decode(self, tokens: Tensor, memory: Memory, state: list[History] | None) -> tuple[Output, list[History]]:
        dropout = self.dropout_now(self.config.dropout_rate)
        past = state[0] if state else None
        positions = next_positions(past, tokens.size(1), tokens.device)
        keys = key_positions(past, tokens.size(1), tokens.device)
        bias = self.decoder_bias(positions, keys).where(keys <= positions[:, None], -torch.inf)

        states = drop(self.embedding(tokens if state else self.after_prefix(tokens)), dropout)
        histories = []
        for number, layer in enumerate(self.decoder):
            past = state[number] if state else None
            states, past, attention = self.run_layer(
                layer, states, past, bias, memory.keys[number], memory.mask, dropout
            )
            histories.append(past)
        return Output(drop(self.decoder_norm(states), dropout) * self.output_scale, attention), histories

    def published_names(self) -> dict[str, str]:
        maps = {"query": "q", "key": "k", "value": "v", "output": "o"}
        inner = (
            {"gate": "wi_0", "expand": "wi_1"} if self.config.feed_forward_proj == "gated-gelu" else {"expand": "wi"}
        )
        names = {}
        for side, layers in (("encoder", self.encoder), ("decoder", self.decoder)):
            names[f"{side}_bias"] = f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias"
            names[f"{side}_norm"] = f"{side}.final_layer_norm"
            in_layer = {"own_norm": "0.layer_norm"} | {f"own.{a}": f"0.SelfAttention.{b}" for a, b in maps.items()}
            last = 1
            if side == "decoder":
                in_layer["source_norm"] = "1.layer_norm"
                in_layer |= {f"source.{a}": f"1.EncDecAttention.{b}" for a, b in maps.items()}
                last = 2
            in_layer["feed_forward.norm"] = f"{last}.layer_norm"
            in_layer["feed_forward.contract"] = f"{last}.DenseReluDense.wo"
            in_layer |= {f"feed_forward.{a}": f"{last}.DenseReluDense.{b}" for a, b in inner.items()}
            for number in range(len(layers)):
                names |= {f"{side}.{number}.{a}": f"{side}.block.{number}.layer.{b}" for a, b in in_layer.items()}
        return names

    def export_weights(self) -> dict[str, Tensor]:
        return {name: weight for name, weight in super().export_weights().items() if name != OUTPUT_BIAS}
