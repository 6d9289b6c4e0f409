"""The recurrent architectures: s2s, intra_s2s, cross_s2s and pointer_generator. Their own files have the equations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from sumtk.engines.onnx.export.attention import AttentionStep
from sumtk.engines.onnx.export.builder import Builder, Output, array
from sumtk.models.runtime.onnx_graph import Value

_ONNX_GATE_ORDER = (0, 3, 1, 2)  # torch has input, forget, candidate, output; ONNX has input, output, forget, candidate


class Encoded(NamedTuple):
    states: Value  # [B, S, 2H]
    final: Value  # [B, 2H]
    cell: Value


def _encode(build: Builder, rnn: nn.LSTM, inputs: Value) -> Encoded:
    """A bidirectional layer. It stays in float32, since ONNX's 8-bit LSTM has one scale for the whole batch."""

    def both_ways(name: str) -> np.ndarray:
        stacked = np.stack([array(rnn.get_parameter(name + way)) for way in ("_l0", "_l0_reverse")])
        gates = np.split(stacked, 4, axis=1)
        return np.concatenate([gates[at] for at in _ONNX_GATE_ORDER], axis=1)

    lengths = build.is_padding.apply("Not").cast(np.int32).apply("ReduceSum", [1], keepdims=0)
    biases = np.concatenate([both_ways("bias_ih"), both_ways("bias_hh")], axis=1)
    operands = [inputs.permute(1, 0, 2), both_ways("weight_ih"), both_ways("weight_hh"), biases, lengths]
    states, *last = build.encoder.ops("LSTM", operands, 3, direction="bidirectional", hidden_size=rnn.hidden_size)
    final, cell = (part.permute(1, 0, 2).reshape(0, -1) for part in last)
    return Encoded(states.permute(2, 0, 1, 3).reshape(0, 0, -1), final, cell)


class Cell:
    """A decoder's LSTM layer. `hidden` and `cell` are its state: before the step, and after it once it is called."""

    def __init__(self, build: Builder, rnn: nn.LSTM, first_hidden: Value, first_cell: Value) -> None:
        self._build = build
        self._rnn = rnn
        self._states = [build.state(first, [rnn.hidden_size]) for first in (first_hidden, first_cell)]
        self.hidden, self.cell = (state.value for state in self._states)

    def __call__(self, *inputs: Value) -> Value:
        input_weight, state_weight, input_bias, state_bias = self._rnn.parameters()
        joined = self._build.decoder.concat([*inputs, self.hidden])
        gates = self._build.affine(joined, torch.cat([input_weight, state_weight], dim=1), input_bias + state_bias)
        enter, keep, candidate, show = gates.chunk(4)
        self.cell = keep.apply("Sigmoid") * self.cell + enter.apply("Sigmoid") * candidate.apply("Tanh")
        self.hidden = show.apply("Sigmoid") * self.cell.apply("Tanh")
        for state, value in zip(self._states, (self.hidden, self.cell), strict=True):
            self._build.update(state, value)
        return self.hidden


def _embed(build: Builder, model: Any, ids: Value) -> Value:
    return build.embed(model.embedding, ids, model.embedding.scale)


def _encode_layers(build: Builder, model: Any) -> list[Encoded]:
    layers: list[Encoded] = []
    states = _embed(build, model, build.source)
    for layer in model.encoder:
        layers.append(_encode(build, layer.rnn, states))
        states = layers[-1].states
    return layers


def _read_out(build: Builder, model: Any, parts: Sequence[Value], attention: list[Value]) -> Output:
    features = build.decoder.concat(parts)
    hidden = build.linear(model.readout, features).apply("Tanh")
    if model.bottleneck:
        hidden = build.linear(model.bottleneck.mean, hidden)
    return Output(hidden, attention, features)


def s2s(build: Builder, model: Any) -> Output:
    layers = _encode_layers(build, model)
    decoder = model.decoder
    attend = AttentionStep(build, decoder.attention, layers[-1].states, decoder.context_dim)
    cells = [
        Cell(build, layer.rnn, encoded.final, encoded.cell)
        for layer, encoded in zip(decoder.cell.layers, layers, strict=True)
    ]

    def run_cells(context: Value) -> Value:
        states = cells[0](_embed(build, model, build.tokens), context)
        for cell in cells[1:]:
            states = cell(states)
        return states

    if decoder.current_query:
        last_context = build.state(build.zeros(decoder.context_dim), [decoder.context_dim])
        top = run_cells(last_context.value)
        context, weights = attend(top)
        build.update(last_context, context)
    else:
        context, weights = attend(cells[-1].hidden)
        top = run_cells(context)
    return _read_out(build, model, [context, top], [weights])


def _attending_layer(build: Builder, layer: Any, encoded: Encoded, inputs: Value) -> tuple[Value, Value, Value]:
    """Its state, its context and its attention."""
    attend = AttentionStep(build, layer.attention, encoded.states, layer.lstm.rnn.hidden_size)
    cell = Cell(build, layer.lstm.rnn, encoded.final, encoded.cell)
    previous = cell.hidden
    states = cell(inputs)
    return states, *attend(states if layer.current_query else previous)


def cross_s2s(build: Builder, model: Any) -> Output:
    every_state = []
    every_context = []
    attention = []
    states = _embed(build, model, build.tokens)
    for layer, encoded in zip(model.decoder, _encode_layers(build, model), strict=True):
        states, context, weights = _attending_layer(build, layer, encoded, states)
        every_state.append(states)
        every_context.append(context)
        attention.append(weights)
    return _read_out(build, model, every_context + every_state, attention)


def intra_s2s(build: Builder, model: Any) -> Output:
    attention = []
    inputs = _embed(build, model, build.tokens)
    for number, encoded in enumerate(_encode_layers(build, model)):
        states, context, weights = _attending_layer(build, model.decoder[number], encoded, inputs)
        attention.append(weights)
        if number < len(model.fusions):
            inputs = build.linear(model.fusions[number], build.decoder.concat([context, states])).apply("Tanh")
    return _read_out(build, model, [context, states], attention)


def pointer_generator(build: Builder, model: Any) -> Output:
    join = build.decoder.concat
    width = 2 * model.options.hidden_dim
    encoded = _encode(build, model.encoder.rnn, _embed(build, model, build.source))
    attend = AttentionStep(build, model.attention, encoded.states, width)
    first_hidden = build.linear(model.reduce_hidden, encoded.final).apply("Relu")
    first_cell = build.linear(model.reduce_cell, encoded.cell).apply("Relu")
    lstm = Cell(build, model.decoder.rnn, first_hidden, first_cell)
    last_context = build.state(build.zeros(width), [width])

    merged = build.linear(model.merge, join([_embed(build, model, build.tokens), last_context.value]))
    lstm(merged)
    context, weights = attend(join([lstm.cell, lstm.hidden]))
    build.update(last_context, context)
    hidden = build.linear(model.readout, join([lstm.hidden, context]))
    return Output(hidden, [weights], join([context, lstm.cell, lstm.hidden, merged]))
