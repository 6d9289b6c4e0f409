"""Code that runs on NumPy's arrays and on torch's tensors alike. Nothing here imports torch.

Operators, indexing and most functions are common to the two libraries. The functions below are those that they spell
differently, or that the array API's spelling would make into several operations, each of which a GPU pays for.
"""

from typing import Any

import numpy as np
from array_api_compat import array_namespace
from numpy.lib.stride_tricks import sliding_window_view

Array = Any  # an ndarray or a Tensor


def namespace(array: Array) -> Any:
    """The module `numpy` or `torch`."""
    return np if isinstance(array, np.ndarray) else array_namespace(array, use_compat=False)


def on_host(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.numpy(force=True)


def padded(array: Array, before: int, after: int, value: float = 0) -> Array:
    """`array` [N, M] with more columns on either side."""
    if not isinstance(array, np.ndarray):
        return namespace(array).constant_pad_nd(array, (before, after), value)
    wider = np.full((len(array), before + array.shape[1] + after), value, array.dtype)  # quicker than np.pad
    wider[:, before : before + array.shape[1]] = array
    return wider


def masked(array: Array, mask: Array, value: float) -> Array:
    return np.where(mask, value, array) if isinstance(array, np.ndarray) else array.masked_fill(mask, value)


def gather(array: Array, places: Array) -> Array:
    """Each row's values at its own `places` [N, M]."""
    return array[np.arange(len(array))[:, None], places] if isinstance(array, np.ndarray) else array.gather(1, places)


def windows(array: Array, size: int) -> Array:
    """A view [N, count, size] of every run of `size` columns."""
    return sliding_window_view(array, size, 1) if isinstance(array, np.ndarray) else array.unfold(1, size, 1)


def top_k(array: Array, count: int, stable: bool = False) -> tuple[Array, Array]:
    """The `count` largest values of each row, largest first, and their places. `stable` is as in NumPy."""
    if not isinstance(array, np.ndarray):
        return array.topk(count)
    places = np.argsort(-array, axis=1, stable=stable)[:, :count]
    return gather(array, places), places


def first_places(ids: Array, size: int) -> Array:
    """[N, size]: where each id first stands in its row of `ids` [N, M], or 0 if it is not there."""
    places = namespace(ids).arange(ids.shape[1], device=ids.device)
    if not isinstance(ids, np.ndarray):
        return ids.new_zeros(len(ids), size).scatter_reduce_(1, ids, places.expand_as(ids), "amin", include_self=False)
    table = np.zeros((len(ids), size), np.int32)
    at = np.arange(len(ids))[:, None], ids
    table[at] = len(places)
    np.minimum.at(table, at, places.astype(np.int32))
    return table
