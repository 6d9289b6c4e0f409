"""Building ONNX graphs with ordinary arithmetic, and opening them in ONNX Runtime. Nothing here needs torch."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_OPSETS = {"": 23, "com.microsoft": 1}
_IR_VERSION = 11


@dataclass(frozen=True)
class Value:
    """A tensor of a graph that is being built. An operation on it adds a node."""

    graph: "Graph"
    name: str

    def __add__(self, other: Any) -> "Value":
        return self.graph.op("Add", self, other)

    def __sub__(self, other: Any) -> "Value":
        return self.graph.op("Sub", self, other)

    def __mul__(self, other: Any) -> "Value":
        return self.graph.op("Mul", self, other)

    def __truediv__(self, other: Any) -> "Value":
        return self.graph.op("Div", self, other)

    def __matmul__(self, other: Any) -> "Value":
        return self.graph.op("MatMul", self, other)

    def times_transposed(self, other: "Value", scale: float = 1.0) -> "Value":
        """`scale * self @ other.mT`."""
        return self.apply("com.microsoft.FusedMatMul", other, transB=1, alpha=scale)

    def cast(self, dtype: type) -> "Value":
        return self.apply("Cast", to=self.graph.type_of(dtype))

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> "Value":
        return self.graph.op(operator, self, *operands, **attributes)

    def size(self, axis: int) -> "Value":
        """The length of an axis, as a vector of one number."""
        return self.apply("Shape", start=axis, end=axis + 1)

    def range(self) -> "Value":
        """0, 1, ... up to this one number, without it."""
        return self.graph.op("Range", 0, self.apply("Squeeze"), 1)

    def reshape(self, *sizes: "int | Value") -> "Value":
        """As in ONNX, 0 keeps the length that an axis has, and -1 takes what is left."""
        if all(isinstance(size, int) for size in sizes):
            return self.apply("Reshape", list(sizes))
        parts = [[size] if isinstance(size, int) else size for size in sizes]
        return self.apply("Reshape", self.graph.concat(parts, axis=0))

    def unsqueeze(self, *axes: int) -> "Value":
        return self.apply("Unsqueeze", list(axes))

    def permute(self, *axes: int) -> "Value":
        return self.apply("Transpose", perm=axes)

    def chunk(self, count: int, axis: int = -1) -> list["Value"]:
        return self.graph.ops("Split", [self], count, axis=axis, num_outputs=count)


class Graph:
    """`store` may keep a constant outside the graph. It gives the file, offset and length, or None to keep it in."""

    def __init__(self, store: Callable[[np.ndarray], Mapping[str, Any] | None] = lambda array: None) -> None:
        import onnx  # slow to import, and not needed to run a graph

        self._onnx: Any = onnx
        self._store = store
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._output_names: dict[str, str] = {}  # a value takes its output's name, which spares a copy

    def type_of(self, dtype: Any) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def _describe(self, name: str, dtype: type, shape: Sequence[int | str]) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self.type_of(dtype), shape)

    def input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> Value:
        """A string in `shape` names an axis whose length varies."""
        self._inputs.append(self._describe(name, dtype, shape))
        return Value(self, name)

    def output(self, name: str, value: Value, shape: Sequence[int | str]) -> None:
        if value.name in self._output_names:
            value = value.apply("Identity")
        self._output_names[value.name] = name
        self._outputs.append(self._describe(name, np.float32, shape))

    def constant(self, value: Any) -> Value:
        """Python's floats become float32, and its integers int64."""
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant_{len(self._constants)}"
        if place := self._store(array):
            kind = self.type_of(array.dtype)
            tensor = self._onnx.TensorProto(name=name, data_type=kind, dims=array.shape, data_location="EXTERNAL")
            for key, part in place.items():
                tensor.external_data.add(key=key, value=str(part))
        else:
            tensor = self._onnx.numpy_helper.from_array(array, name)
        self._constants.append(tensor)
        return Value(self, name)

    def _name_of(self, operand: Any) -> str:
        if operand is None:  # an optional input that is left out
            return ""
        return (operand if isinstance(operand, Value) else self.constant(operand)).name

    def ops(self, operator: str, operands: Sequence[Any], results: int, **attributes: Any) -> list[Value]:
        """Add a node with several results. `operator` may start with a domain, as in com.microsoft.Gelu."""
        domain, _, kind = operator.rpartition(".")
        names = [f"{kind}_{len(self._nodes)}_{number}" for number in range(results)]
        inputs = [self._name_of(each) for each in operands]
        self._nodes.append(self._onnx.helper.make_node(kind, inputs, names, domain=domain, **attributes))
        return [Value(self, name) for name in names]

    def op(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        return self.ops(operator, operands, 1, **attributes)[0]

    def concat(self, parts: Sequence[Any], axis: int = -1) -> Value:
        return self.op("Concat", *parts, axis=axis)

    def serialize(self) -> bytes:
        """Without the nodes that no output needs, which ONNX Runtime would run all the same."""
        needed = {output.name for output in self._outputs}
        nodes = []
        for node in reversed(self._nodes):
            for names in (node.input, node.output):
                names[:] = [self._output_names.get(name, name) for name in names]
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        constants = [constant for constant in self._constants if constant.name in needed]
        helper = self._onnx.helper
        graph = helper.make_graph(nodes[::-1], "sumtk", self._inputs, self._outputs, constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="sumtk")
        return model.SerializeToString()


def onnx_runtime() -> Any:
    """The library, with its telemetry off. By default it reports to its maker, from the moment that it is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # all that can be done if the user's program imported it first
    return onnxruntime


def open_session(
    graph: bytes | Path, threads: int, keep_buffers: bool = True, files: Mapping[str, bytes] | None = None
) -> Any:
    """Kept buffers make the next run quicker, and are never given back. `files` stand for those that `graph` names."""
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = keep_buffers
    options.enable_mem_pattern = False  # it would plan anew, and keep the plan, for every new shape
    options.log_severity_level = 4  # its errors also arrive as exceptions
    # Sessions take turns. The threads of one must not go on spinning while the next needs the cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    for name, content in (files or {}).items():
        options.add_external_initializers_from_files_in_memory([name], [content], [len(content)])
    return runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
