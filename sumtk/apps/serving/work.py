"""The model's work on some texts, done a batch at a time. All of it runs on the model's thread."""

import copy
import traceback
from collections.abc import Sequence
from typing import Any, cast

from greenlet import getcurrent, greenlet

from sumtk.apps.serving.explaining import explain
from sumtk.apps.serving.refusals import Refusal, refusal_for
from sumtk.apps.serving.requests import Order
from sumtk.summarizing import Summarizer
from sumtk.summarizing.backend import Backend
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summary

Record = dict[str, Any]


def answer(summarizer: Summarizer, order: Order, numbers: list[int]) -> list[Record]:
    """A record for each text. `numbers` has each text's place in its own request."""
    records = []
    for result in summarizer.results(order.texts, order.options, traces=order.explain, numbers=numbers):
        records.append(result.record())
        if order.explain:
            records[-1]["explanation"] = explain(result)
    return records


class Work:
    """`answer`, in steps. A greenlet keeps its place, so the summarizer need not know that it is being paused."""

    def __init__(self, summarizer: Summarizer, order: Order, numbers: list[int]) -> None:
        pausing = copy.copy(summarizer)
        pausing.backend = cast(Backend, _Pausing(summarizer.backend))
        self._arguments = (pausing, order, numbers)
        self._answering: greenlet | None = None

    def step(self) -> list[Record] | Refusal | None:
        """Go on for one batch. None if there is more to do."""
        try:
            if self._answering is not None:
                return self._answering.switch()
            self._answering = greenlet(answer)  # made here, since it belongs to the thread that makes it
            return self._answering.switch(*self._arguments)
        except Exception as error:
            # The error's frames hold the batch's tensors, which must be gone before the next batch needs their memory.
            _clear_frames(error)
            return refusal_for(error)

    def abandon(self) -> None:
        if self._answering:
            self._answering.throw()


class _Pausing:
    """A backend that gives way before each batch but its first."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._has_written = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def write(self, passages: Sequence[Any], options: GenerateOptions, traces: bool) -> list[list[Summary]]:
        if self._has_written:
            cast(greenlet, getcurrent().parent).switch(None)
        self._has_written = True
        return self._backend.write(passages, options, traces)


def _clear_frames(error: BaseException | None) -> None:
    """A frame that keeps its own error is a cycle, which would wait for the garbage collector."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
