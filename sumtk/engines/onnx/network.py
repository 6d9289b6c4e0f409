"""The five graphs of an export, behind plain functions of arrays. B sources of S units; N hypotheses.

encoder    source ids              ->  the memory, and the decoder's first state
decoder    one token, a state      ->  a hidden vector, attention, the copy gate, the next state or history
softmax    hidden vectors          ->  log-probabilities of the whole vocabulary
words      ids                     ->  their rows of the output layer
shortlist  hidden vectors, rows    ->  log-probabilities of those words only
"""

import math
import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from sumtk.data.vocabulary import PAD
from sumtk.engines.onnx.folder import WEIGHTS
from sumtk.engines.onnx.history import History
from sumtk.models.runtime.onnx_graph import open_session

Tensors = dict[str, np.ndarray]  # by the names of the decoder's inputs
_GRAPHS = ("encoder", "decoder", "softmax", "words", "shortlist")
_QUOTAS = (Path("/sys/fs/cgroup/cpu.max"), Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"))  # of cgroup v2, and v1
_MOST_SHORTLISTS = 4
_ENCODED_TOGETHER = 1024  # tokens, padding included
_MASK = "memory_0"  # what is added to attention's scores to hide the padding
# Sources are padded to a multiple of this. Sums over them then add in the same order, whatever else is in the batch.
_SOURCE_MULTIPLE = 4


class Decoded(NamedTuple):
    hidden: np.ndarray  # [N, width]
    attention: np.ndarray  # [N, layers, S]
    gate: np.ndarray | None  # [N, 1]: the log-odds of generating against copying
    state: Tensors


class Words(NamedTuple):
    """Some rows of the output layer."""

    weight: np.ndarray  # [..., count, width]
    bias: np.ndarray  # [..., count]


def _has_whole_machine() -> bool:
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) != os.cpu_count():
        return False
    return all(path.read_text().startswith(("max", "-1")) for path in _QUOTAS if path.exists())


def usable_threads() -> int:
    """Left to itself, ONNX Runtime would pin a thread to each of the machine's cores, even those of others."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    if _has_whole_machine():
        return 0  # its own choice
    import joblib  # only now, since it adds a tenth to the launch

    return joblib.cpu_count(only_physical_cores=True)  # within taskset's cores and a container's quota


def _open_graphs(folder: Path, files: dict[str, bytes] | None = None) -> list[Any]:
    threads = usable_threads()
    return [open_session(folder / f"{name}.onnx", 1 if name == "words" else threads, files=files) for name in _GRAPHS]


def _open_for_good(folder: Path) -> list[Any]:
    """Sessions that are unharmed if `folder` is overwritten, though ONNX Runtime goes on reading a file that it maps.

    So it gets a copy, which is deleted at once and lasts as long as the mapping. Where that cannot be done it gets the
    weights in memory, which costs more, as each graph then has its own copy of the embeddings.
    """
    if os.name == "posix":
        with suppress(OSError), TemporaryDirectory(prefix="sumtk-") as copy:
            for name in (WEIGHTS, *(f"{graph}.onnx" for graph in _GRAPHS)):
                shutil.copyfile(folder / name, Path(copy, name))
            return _open_graphs(Path(copy))
    return _open_graphs(folder, {WEIGHTS: (folder / WEIGHTS).read_bytes()})


def _run(session: Any, inputs: Tensors) -> Tensors:
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, inputs), strict=True))


def _named(tensors: Tensors, start: str) -> Tensors:
    return {name.removeprefix("next_"): tensor for name, tensor in tensors.items() if name.startswith(start)}


def pad_source(source: np.ndarray) -> np.ndarray:
    return np.pad(source, ((0, 0), (0, -source.shape[1] % _SOURCE_MULTIPLE)), constant_values=PAD)


class Network:
    def __init__(self, folder: Path, may_be_overwritten: bool) -> None:
        sessions = _open_for_good(folder) if may_be_overwritten else _open_graphs(folder)
        self._encoder, self._decoder, self._softmax, self._words, self._shortlist = sessions
        self._frequent: dict[int, Words] = {}
        shapes = {each.name: each.shape for each in self._decoder.get_inputs()}
        self._history = {name: (shape[1], shape[3]) for name, shape in shapes.items() if name.startswith("history_")}
        memories = [shape for name, shape in shapes.items() if name.startswith("memory_") and name != _MASK]
        self.numbers_per_token = sum(math.prod(size for size in shape if isinstance(size, int)) for shape in memories)

    def history(self, sources: int) -> History:
        """It holds nothing for a recurrent decoder, or in format 2, where keys and values are a part of the state."""
        return History(self._history, sources)

    def encode(self, source: np.ndarray) -> tuple[Tensors, Tensors]:
        """The memory, and the first state. Every tensor has B rows."""
        together = max(1, _ENCODED_TOGETHER // source.shape[1])
        if len(source) <= together:
            outputs = _run(self._encoder, {"source": source})
        else:
            outputs = self._encode_in_groups(source, together)
        return _named(outputs, "memory_"), _named(outputs, "state_")

    def _encode_in_groups(self, source: np.ndarray, together: int) -> Tensors:
        """Each group has only the padding that it needs, and its work stays in the processor's cache."""
        sizes = dict(zip("BS", source.shape, strict=True))
        outputs: Tensors = {}
        shapes = {each.name: each.shape for each in self._encoder.get_outputs()}
        for start in range(0, len(source), together):
            group = source[start : start + together]
            longest = np.flatnonzero((group != PAD).any(axis=0))[-1] + 1
            for name, part in _run(self._encoder, {"source": pad_source(group[:, :longest])}).items():
                if name not in outputs:
                    shape = [sizes.get(axis, size) for axis, size in zip(shapes[name], part.shape, strict=True)]
                    outputs[name] = (
                        np.full(shape, -np.inf, part.dtype) if name == _MASK else np.zeros(shape, part.dtype)
                    )
                outputs[name][start:][tuple(map(slice, part.shape))] = part
        return outputs

    def decode(
        self, tokens: np.ndarray, position: int, memory: Tensors, history: History, state: Tensors, parents: np.ndarray
    ) -> Decoded:
        """Read `tokens` [N]. Each continues the row of `state` that `parents` [N] names."""
        step = {"tokens": tokens, "position": np.array([position], np.int64), "parents": parents}
        outputs = _run(self._decoder, step | memory | history.inputs(parents) | state)
        history.add(_named(outputs, "next_history_"), position)
        return Decoded(outputs["hidden"], outputs["attention"], outputs.get("gate"), _named(outputs, "next_state_"))

    def softmax(self, hidden: np.ndarray) -> np.ndarray:
        return self._softmax.run(None, {"hidden": hidden})[0]

    def words(self, ids: np.ndarray) -> Words:
        weight, bias = self._words.run(None, {"ids": ids.ravel()})
        return Words(weight.reshape(*ids.shape, -1), bias.reshape(ids.shape))

    def frequent_words(self, ids: np.ndarray) -> Words:
        """As `words`, for the most frequent ones, which follow from their number."""
        if len(ids) not in self._frequent:
            if len(self._frequent) >= _MOST_SHORTLISTS:
                del self._frequent[next(iter(self._frequent))]  # the oldest
            self._frequent[len(ids)] = self.words(ids)
        return self._frequent[len(ids)]

    def shortlist_softmax(self, hidden: np.ndarray, shared: Words, own: Words) -> np.ndarray:
        """Over the `shared` words, and then each source's `own`."""
        words = {"shared": shared.weight, "shared_bias": shared.bias, "own": own.weight, "own_bias": own.bias}
        return self._shortlist.run(None, {"hidden": hidden, **words})[0]
