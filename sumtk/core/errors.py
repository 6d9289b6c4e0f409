"""The error that stands for a user's mistake, and what messages need."""

import errno
import re
from importlib import import_module
from typing import Any

# Control characters but tab and line feed, and the marks that reverse the direction of what follows.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_OUT_OF_MEMORY = (
    "out of memory",  # CUDA
    "allocate memory",  # the CPU, on Linux and macOS
    "not enough memory",  # the CPU, on Windows
    "paging file is too small",
    "bad_alloc",  # C++
    "bad allocation",
    "_alloc_failed",  # cuBLAS, and cuDNN 8
    "_allocation_failed",  # cuDNN 9
    "size calculation overflowed",  # a tensor that no machine could hold
    "overflow when unpacking long",
)


def printable(text: str) -> str:
    """`text` with whatever could command a terminal spelt out, as in \\x1b."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class SumtkError(Exception):
    """Something the user can mend. The message names the cause and the cure, and is shown without a traceback."""

    def __str__(self) -> str:
        return printable(super().__str__())


class OptionError(SumtkError):
    """A fault that an option mends. The `cure` has `{flag}` for it, so a caller that has another flag can set that."""

    def __init__(self, problem: str, cure: str, flag: str) -> None:
        super().__init__(problem, cure, flag)
        self.problem = problem
        self.cure = cure
        self.flag = flag

    def __str__(self) -> str:
        return printable(f"{self.problem} {self.cure.format(flag=self.flag)}")


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return True
    return any(sign in str(error).lower() for sign in _OUT_OF_MEMORY)


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a library that only one of the package's extras installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise SumtkError(
            f"{purpose} needs {module.split('.')[0]}, from the '{extra}' extra. Run pip install \".[{extra}]\" in the "
            f'sumtk checkout or, if you installed from a wheel or a git URL, pip install "sumtk[{extra}]".'
        ) from error
