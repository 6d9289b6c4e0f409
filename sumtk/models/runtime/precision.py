"""The kind of numbers that a model decodes in. Nothing here needs torch."""

from typing import Literal, get_args

from sumtk.core.errors import SumtkError

Precision = Literal["float32", "int8", "bf16", "fp16"]


def check_name(precision: str) -> None:
    if precision not in get_args(Precision):
        raise SumtkError(f"--precision takes float32, int8, bf16 or fp16, not {precision!r}.")
