"""Lewis et al. 2020, "BART: Denoising Sequence-to-Sequence Pre-training for Natural Language Generation, Translation,
and Comprehension". It always starts from published weights, whose config sets its sizes.

Each block is norm(x + f(x)), as in the original Transformer, with a GELU in the feed-forward blocks. Positions are
learned, so there is a longest text. The decoder starts with the end-of-text token and then, if the model's generation
settings force it, the start-of-text token. Departure: fine-tuning does not teach that forced token.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from sumtk.core.errors import SumtkError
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
from sumtk.models.pretrained.weights import OUTPUT_LAYER

UNUSED_POSITIONS = 2  # rows at the start of each table of positions


@dataclass(frozen=True)
class BartOptions(PretrainedOptions):
    pretrained: str = "facebook/bart-base"


@dataclass(frozen=True)
class BartConfig:
    """The keys of config.json, with the values that stand for those left out."""

    vocab_size: int = option(50265, "", min=4, max=1_000_000)
    d_model: int = option(1024, "", min=1, max=100_000)
    encoder_layers: int = option(12, "", min=1, max=1000)
    decoder_layers: int = option(12, "", min=1, max=1000)
    encoder_attention_heads: int = option(16, "", min=1)
    decoder_attention_heads: int = option(16, "", min=1)
    encoder_ffn_dim: int = option(4096, "", min=1, max=1_000_000)
    decoder_ffn_dim: int = option(4096, "", min=1, max=1_000_000)
    max_position_embeddings: int = option(1024, "", min=8, max=1_000_000)
    activation_function: Literal["gelu", "relu"] = "gelu"
    scale_embedding: bool = False
    dropout: float = option(0.1, "", min=0, max=0.99)
    attention_dropout: float = option(0.0, "", min=0, max=0.99)
    activation_dropout: float = option(0.0, "", min=0, max=0.99)
    bos_token_id: int = option(0, "", min=0)
    pad_token_id: int = option(1, "", min=0)
    eos_token_id: int = option(2, "", min=0)
    decoder_start_token_id: int = option(2, "", min=0)


@dataclass(frozen=True)
class ForcedStart:
    """Of the generation settings."""

    forced_bos_token_id: int | None = option(None, "", min=0)


class Dropouts(NamedTuple):
    residual: float
    attention: float
    activation: float


class Embed(nn.Module):
    """Adds positions to the words' embeddings."""

    def __init__(self, config: BartConfig) -> None:
        super().__init__()
        table = torch.zeros(config.max_position_embeddings + UNUSED_POSITIONS, config.d_model)
        self.positions = nn.Embedding.from_pretrained(table, freeze=False)
        self.norm = nn.LayerNorm(config.d_model)
        self.scale = config.d_model**0.5 if config.scale_embedding else 1.0

    def forward(self, words: Tensor, positions: Tensor, dropouts: Dropouts) -> Tensor:
        # Lengths are checked beforehand, but for a policy gradient's draws, which may run past the last position.
        rows = (positions + UNUSED_POSITIONS).clamp(max=self.positions.num_embeddings - 1)
        return drop(self.norm(words * self.scale + self.positions(rows)), dropouts.residual)


def _attention(config: BartConfig, heads: int) -> MultiHeadAttention:
    if config.d_model % heads:
        raise SumtkError(f"The model's config.json is wrong: {heads} heads do not divide a width of {config.d_model}.")
    head_dim = config.d_model // heads
    return MultiHeadAttention(config.d_model, heads, head_dim, bias=True, scale=head_dim**-0.5)


class FeedForward(nn.Module):
    def __init__(self, config: BartConfig, inner_dim: int) -> None:
        super().__init__()
        self.expand = AdaptableLinear(config.d_model, inner_dim, bias=True)
        self.activation = nn.GELU() if config.activation_function == "gelu" else nn.ReLU()
        self.contract = AdaptableLinear(inner_dim, config.d_model, bias=True)
        self.norm = nn.LayerNorm(config.d_model)

    def forward(self, states: Tensor, dropouts: Dropouts) -> Tensor:
        inner = drop(self.activation(self.expand(states)), dropouts.activation)
        return self.norm(states + drop(self.contract(inner), dropouts.residual))


class EncoderLayer(nn.Module):
    def __init__(self, config: BartConfig) -> None:
        super().__init__()
        self.own = _attention(config, config.encoder_attention_heads)
        self.own_norm = nn.LayerNorm(config.d_model)
        self.feed_forward = FeedForward(config, config.encoder_ffn_dim)

    def forward(self, states: Tensor, unpadding: Unpadding, mask: Tensor, dropouts: Dropouts) -> Tensor:
        mixed = self.own.within(states, unpadding, mask[:, None, None], dropouts.attention)
        return self.feed_forward(self.own_norm(states + drop(mixed, dropouts.residual)), dropouts)


class DecoderLayer(nn.Module):
    def __init__(self, config: BartConfig, shows_attention: bool) -> None:
        super().__init__()
        self.own = _attention(config, config.decoder_attention_heads)
        self.own_norm = nn.LayerNorm(config.d_model)
        self.source = _attention(config, config.decoder_attention_heads)
        self.source_norm = nn.LayerNorm(config.d_model)
        self.feed_forward = FeedForward(config, config.decoder_ffn_dim)
        self.shows_attention = shows_attention

    def forward(
        self, states: Tensor, past: History | None, visible: Tensor, source: KeyValue, mask: Tensor, dropouts: Dropouts
    ) -> tuple[Tensor, History, Tensor | None]:
        mixed, past = self.own.to_past(states, past, visible, dropouts.attention)
        states = self.own_norm(states + drop(mixed, dropouts.residual))
        mixed, attention = self.source.to_source(states, source, mask, dropouts.attention, self.shows_attention)
        states = self.source_norm(states + drop(mixed, dropouts.residual))
        return self.feed_forward(states, dropouts), past, attention


@ARCHITECTURES.register("bart")
class Bart(PretrainedModel):
    """A pretrained BART, fine-tuned (Lewis et al. 2020)."""

    Options = BartOptions
    family = "bart"
    default_prompt = "{text}"
    export_class = "BartForConditionalGeneration"
    training_defaults = {**PretrainedModel.training_defaults, "lr": 7e-5, "max_source_len": 1024}
    adapter_lr = 6e-4
    # The offset counts the forced first token in a summary's length, as transformers does.
    search_defaults = {"beam": 4, "lenpen": 1.0, "lenpen_offset": 1, "no_repeat_ngram_size": 3, "early_stopping": True}

    @classmethod
    def shape_of(cls, published: Published) -> Shape:
        config = published.read_config(BartConfig)
        forced = published.read_generation(ForcedStart).forced_bos_token_id
        prefix = (config.decoder_start_token_id,) if forced is None else (config.decoder_start_token_id, forced)
        controls = Controls(config.pad_token_id, config.eos_token_id, config.bos_token_id, prefix)
        longest = config.max_position_embeddings
        return Shape(config.vocab_size, config.d_model, controls, source_len=longest, positions=longest)

    def __init__(self, options: PretrainedOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.config = config = self.published.read_config(BartConfig)
        self.encoder_embed = Embed(config)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        depth = config.decoder_layers
        self.decoder_embed = Embed(config)
        self.decoder: Any = nn.ModuleList(DecoderLayer(config, number == depth - 1) for number in range(depth))
        self.numbers_per_token = 2 * depth * config.d_model
        if options.lora_rank:
            train_adapters_only(self, options.lora_rank)

    def _dropouts(self) -> Dropouts:
        published = (self.config.dropout, self.config.attention_dropout, self.config.activation_dropout)
        return Dropouts(*map(self.dropout_now, published))

    def encode(self, batch: Batch) -> Memory:
        dropouts = self._dropouts()
        positions = torch.arange(batch.source.size(1), device=batch.source.device)
        unpadding = Unpadding(batch)
        states = unpadding.remove(self.encoder_embed(self.embedding(batch.source), positions, dropouts))
        for layer in self.encoder:
            states = self.run_layer(layer, states, unpadding, batch.mask, dropouts)
        return Memory(batch.source, batch.mask, [layer.source.read(states, unpadding) for layer in self.decoder])

    def decode(self, tokens: Tensor, memory: Memory, state: list[History] | None) -> tuple[Output, list[History]]:
        dropouts = self._dropouts()
        inputs = tokens if state else self.after_prefix(tokens)
        past = state[0] if state else None
        positions = next_positions(past, inputs.size(1), tokens.device)
        visible = key_positions(past, inputs.size(1), tokens.device) <= positions[:, None]

        states = self.decoder_embed(self.embedding(inputs), positions, dropouts)
        histories = []
        for number, layer in enumerate(self.decoder):
            past = state[number] if state else None
            source = memory.keys[number]
            states, past, attention = self.run_layer(layer, states, past, visible, source, memory.mask, dropouts)
            histories.append(past)
        wanted = slice(-tokens.size(1), None)  # not the step that predicts the forced token
        return Output(states[:, wanted], attention[:, wanted]), histories

    def published_names(self) -> dict[str, str]:
        maps = {"query": "q_proj", "key": "k_proj", "value": "v_proj", "output": "out_proj"}
        names = {}
        for side, layers in (("encoder", self.encoder), ("decoder", self.decoder)):
            names[f"{side}_embed.positions"] = f"{side}.embed_positions"
            names[f"{side}_embed.norm"] = f"{side}.layernorm_embedding"
            in_layer = {
                "own_norm": "self_attn_layer_norm",
                "feed_forward.expand": "fc1",
                "feed_forward.contract": "fc2",
                "feed_forward.norm": "final_layer_norm",
            }
            in_layer |= {f"own.{ours}": f"self_attn.{theirs}" for ours, theirs in maps.items()}
            if side == "decoder":
                in_layer["source_norm"] = "encoder_attn_layer_norm"
                in_layer |= {f"source.{ours}": f"encoder_attn.{theirs}" for ours, theirs in maps.items()}
            for number in range(len(layers)):
                names |= {f"{side}.{number}.{a}": f"{side}.layers.{number}.{b}" for a, b in in_layer.items()}
        return names

    def export_weights(self) -> dict[str, Tensor]:
        outside = (OUTPUT_LAYER, OUTPUT_BIAS)
        weights = super().export_weights()
        return {name if name in outside else f"model.{name}": weight for name, weight in weights.items()}
