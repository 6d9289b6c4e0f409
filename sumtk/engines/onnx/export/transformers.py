"""The Transformers: transformer, t5 and bart. Their own files have the equations."""

from typing import Any

import numpy as np
from torch import nn

from sumtk.engines.onnx.export.builder import Builder, Output, array
from sumtk.engines.onnx.export.multi_head import Affine, MultiHead
from sumtk.models.architectures.bart import UNUSED_POSITIONS
from sumtk.models.runtime.onnx_graph import Value


def _only_padding(build: Builder, layer: Any) -> list[Value]:
    """The biases for an encoder's attention that hide the padding, and do nothing else."""
    return [build.padding.unsqueeze(1)] * layer.heads


# transformer


def _add_sinusoids(embedded: Value, positions: Value, width: int) -> Value:
    rates = 10_000 ** (-(np.arange(width) // 2 * 2) / width)
    angles = positions.cast(np.float32).unsqueeze(1) * rates
    return embedded + embedded.graph.op("Where", np.arange(width) % 2 == 0, angles.apply("Sin"), angles.apply("Cos"))


def _joined_maps(build: Builder, layer: Any) -> MultiHead:
    key, value = map(Affine, layer.key_value.weight.chunk(2), layer.key_value.bias.chunk(2))
    scale = (layer.query.out_features // layer.heads) ** -0.5
    return MultiHead(build, layer.heads, scale, layer.query, key, value, layer.output)


def _feed_forward(build: Builder, block: Any, states: Value) -> Value:
    norm, expand, _relu, contract, _dropout = block
    return states + build.linear(contract, build.linear(expand, build.norm(norm, states)).apply("Relu"))


def transformer(build: Builder, model: Any) -> Output:
    width = model.options.hidden_dim
    embedding = model.embedding
    states = build.linear(model.enter, build.embed(embedding, build.source, embedding.scale))
    if model.convolution:
        layer = model.convolution.convolution
        channels = build.is_padding.unsqueeze(2).apply("Where", 0.0, states).permute(0, 2, 1)
        states = states + channels.apply("Conv", array(layer.weight), array(layer.bias), pads=[1, 1]).permute(0, 2, 1)
    states = build.without_padding(_add_sinusoids(states, build.source.size(1).range(), width), width)
    for layer in model.encoder:
        normed = build.norm(layer.own.norm, states)
        states = states + _joined_maps(build, layer.own).within(normed, _only_padding(build, layer.own))
        states = _feed_forward(build, layer.feed_forward, states)
    encoded = build.norm(model.norm, states)

    decoder = model.decoder
    states = build.linear(decoder.enter, build.embed(embedding, build.tokens, embedding.scale))
    states = _add_sinusoids(states, build.position, width)
    for layer in decoder.layers:
        states = states + _joined_maps(build, layer.own).to_past(build.norm(layer.own.norm, states), build.history_mask)
        mixed, attention = _joined_maps(build, layer.source).to_source(build.norm(layer.source.norm, states), encoded)
        states = _feed_forward(build, layer.feed_forward, states + mixed)
    return Output(build.linear(decoder.leave, build.norm(decoder.norm, states)), [attention])


# t5


def _separate_maps(build: Builder, layer: Any) -> MultiHead:
    return MultiHead(build, layer.heads, layer.scale, layer.query, layer.key, layer.value, layer.output)


def _distance_bias(layer: Any, offsets: Value) -> Value:
    """[heads, ...] for `offsets` [...], each a key's position less a query's."""
    columns = offsets.apply("Clip", -layer.farthest, layer.farthest) + layer.farthest
    return offsets.graph.op("Gather", array(layer.weight[layer.buckets]).T, columns, axis=1)


def _t5_feed_forward(build: Builder, block: Any, states: Value) -> Value:
    normed = build.norm(block.norm, states)
    inner = build.linear(block.expand, normed)
    if block.gate:
        inner = build.linear(block.gate, normed).apply("Gelu", approximate="tanh") * inner
    else:
        inner = inner.apply("Relu")
    return states + build.linear(block.contract, inner)


def t5(build: Builder, model: Any) -> Output:
    positions = build.source.size(1).range()
    by_distance = _distance_bias(model.encoder_bias, positions - positions.unsqueeze(1))
    biases = [each + build.padding.unsqueeze(1) for each in by_distance.chunk(model.config.num_heads, axis=0)]
    states = build.without_padding(build.embed(model.embedding, build.source), model.shape.width)
    for layer in model.encoder:
        states = states + _separate_maps(build, layer.own).within(build.norm(layer.own_norm, states), biases)
        states = _t5_feed_forward(build, layer.feed_forward, states)
    encoded = build.norm(model.encoder_norm, states)

    by_distance = _distance_bias(model.decoder_bias, build.history_positions - build.position)
    bias = by_distance.permute(1, 0, 2, 3) + build.history_mask
    states = build.embed(model.embedding, build.tokens)
    for layer in model.decoder:
        states = states + _separate_maps(build, layer.own).to_past(build.norm(layer.own_norm, states), bias)
        mixed, attention = _separate_maps(build, layer.source).to_source(build.norm(layer.source_norm, states), encoded)
        states = _t5_feed_forward(build, layer.feed_forward, states + mixed)
    return Output(build.norm(model.decoder_norm, states) * model.output_scale, [attention])


# bart


def _bart_embed(build: Builder, model: Any, layer: Any, ids: Value, positions: Value) -> Value:
    rows = (positions + UNUSED_POSITIONS).apply("Min", layer.positions.num_embeddings - 1)  # only padding goes past it
    placed = build.embed(model.embedding, ids, layer.scale) + ids.graph.op(
        "Gather", array(layer.positions.weight), rows
    )
    return build.norm(layer.norm, placed)


def _bart_feed_forward(build: Builder, block: Any, states: Value) -> Value:
    inner = build.linear(block.expand, states).apply("Gelu" if isinstance(block.activation, nn.GELU) else "Relu")
    return build.norm(block.norm, states + build.linear(block.contract, inner))


def bart(build: Builder, model: Any) -> Output:
    encoded = _bart_embed(build, model, model.encoder_embed, build.source, build.source.size(1).range())
    encoded = build.without_padding(encoded, model.shape.width)
    for layer in model.encoder:
        mixed = _separate_maps(build, layer.own).within(encoded, _only_padding(build, layer.own))
        encoded = _bart_feed_forward(build, layer.feed_forward, build.norm(layer.own_norm, encoded + mixed))

    states = _bart_embed(build, model, model.decoder_embed, build.tokens, build.position)
    for layer in model.decoder:
        mixed = _separate_maps(build, layer.own).to_past(states, build.history_mask)
        states = build.norm(layer.own_norm, states + mixed)
        mixed, attention = _separate_maps(build, layer.source).to_source(states, encoded)
        states = _bart_feed_forward(build, layer.feed_forward, build.norm(layer.source_norm, states + mixed))
    return Output(states, [attention])
