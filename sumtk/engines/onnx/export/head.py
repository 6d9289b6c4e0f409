"""The output layer's three graphs. `sumtk.engines.onnx.network` says what each is for."""

import numpy as np

from sumtk.engines.onnx.export.builder import Builder, array
from sumtk.models.heads import SoftmaxHead
from sumtk.models.runtime.onnx_graph import Graph
from sumtk.models.runtime.quantizing import Smoothing, int8_product, quantize, quantize_rows


def softmax_graph(build: Builder, head: SoftmaxHead) -> Graph:
    graph = Graph(build.weights.store)
    weight = array(head.weight)
    hidden = graph.input("hidden", ["N", weight.shape[1]])
    if build.int8:
        smoothing = Smoothing.of(weight)
        product = int8_product(quantize_rows(smoothing.of_rows(hidden)), quantize(weight, smoothing.of_weight))
        logits = product + array(head.bias)
    else:
        logits = hidden.apply("Gemm", weight, array(head.bias), transB=1)
    graph.output("log_probs", logits.apply("LogSoftmax"), ["N", head.size])
    return graph


def words_graph(build: Builder, head: SoftmaxHead) -> Graph:
    graph = Graph(build.weights.store)
    ids = graph.input("ids", ["F"], np.int64)
    graph.output("weight", build.rows_of(head.weight, ids), ["F", head.weight.size(1)])
    graph.output("bias", graph.op("Gather", array(head.bias), ids), ["F"])
    return graph


def shortlist_graph(head: SoftmaxHead) -> Graph:
    graph = Graph()
    width = head.weight.size(1)
    hidden = graph.input("hidden", ["N", width])
    shared = hidden.apply("Gemm", graph.input("shared", ["F", width]), graph.input("shared_bias", ["F"]), transB=1)
    words = graph.input("own", ["B", "S", width])
    own = hidden.reshape(words.size(0), -1, width).times_transposed(words)
    own = own + graph.input("own_bias", ["B", "S"]).unsqueeze(1)
    logits = graph.concat([shared, own.reshape(-1, words.size(1))])
    graph.output("log_probs", logits.apply("LogSoftmax"), ["N", "columns"])
    return graph
