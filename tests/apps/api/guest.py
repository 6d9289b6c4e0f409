"""A user's script, with no `__main__` guard. It fails if sumtk changes anything of its process."""

import ctypes
import gc
import logging
import multiprocessing
import os
import random
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import sumtk

print("started", flush=True)


def python_state():
    loggers = logging.getLogger(), logging.getLogger("sumtk")
    return {
        "random": random.getstate(),
        "numpy": str(np.random.get_state()),
        "signals": {number: signal.getsignal(number) for number in signal.valid_signals()},
        "logging": [(each.level, each.propagate, list(each.handlers)) for each in loggers],
        "environment": dict(os.environ),
        "folder": Path.cwd(),
        "garbage": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "streams": (sys.stdout, sys.stderr, sys.stdout.encoding),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "children": multiprocessing.active_children(),
        "threads": {thread for thread in threading.enumerate() if not thread.daemon},
    }


def torch_state():
    return {
        "generator": torch.get_rng_state().tolist(),
        "torch's threads": (torch.get_num_threads(), torch.get_num_interop_threads()),
        "tf32": (torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32),
        "determinism": (torch.are_deterministic_algorithms_enabled(), torch.backends.cudnn.deterministic),
        "modes": (torch.backends.cudnn.benchmark, torch.is_grad_enabled(), torch.get_default_dtype()),
    }


def assert_same(before, after):
    changed = [name for name in before if before[name] != after[name]]
    assert not changed, f"these have changed: {changed}"


def refuse(*arguments):
    raise AssertionError(f"a setting of the whole process was made with {arguments}")


def load_without_mallopt(library, name):
    return refuse if name == "mallopt" else load_function(library, name)


load_function = ctypes.CDLL.__getitem__
ctypes.CDLL.__getitem__ = load_without_mallopt
warnings.simplefilter("ignore", DeprecationWarning)
pairs = [(f"Firm {name} said that it's up. " * 20, f"Firm {name} rises") for name in "ABCDEFGH" * 30]  # several chunks

before = python_state()
corpus = sumtk.binarize(sumtk.preprocess(pairs, workers=2, bpe_merges=5))
assert_same(before, python_state())
assert "torch" not in sys.modules

import torch  # noqa: E402

torch.manual_seed(7)
torch.set_float32_matmul_precision("medium")
os.register_at_fork(after_in_child=partial(setattr, signal, "signal", signal.signal))  # a worker may have its own
signal.signal = refuse
tiny = {"embed_dim": 8, "hidden_dim": 8, "layers": 1, "dropout": 0.5, "max_source_len": 8, "max_update": 2}

before = python_state() | torch_state()
sumtk.train(corpus, save_dir="main", device="cpu", valid_summaries=2, **tiny)
with ThreadPoolExecutor(3) as threads:
    work = [threads.submit(sumtk.train, corpus, save_dir=name, device="cpu", **tiny) for name in ("first", "second")]
    work.append(threads.submit(sumtk.preprocess, pairs, workers=2, destdir="threaded"))
assert [each.result().name for each in work] == ["first", "second", "threaded"]
assert_same(before, python_state() | torch_state())
