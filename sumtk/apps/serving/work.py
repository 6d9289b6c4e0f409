"""The model's work, done a batch at a time. All of it runs on the model's thread."""

import copy
import traceback
from collections.abc import Callable, Sequence
from typing import Any, cast

from greenlet import getcurrent, greenlet

from sumtk.apps.serving.explaining import explain
from sumtk.apps.serving.refusals import refusal_for
from sumtk.apps.serving.requests import Order
from sumtk.documents.document import Document
from sumtk.scoring.checking.checker import Checker
from sumtk.scoring.checking.verdicts import Verdict
from sumtk.summarizing import Summarizer
from sumtk.summarizing.backend import Backend
from sumtk.summarizing.options import GenerateOptions
from sumtk.summarizing.results import Summary

Record = dict[str, Any]


def answer(summarizer: Summarizer, order: Order, numbers: list[int]) -> list[Record]:
    """A record for each text. `numbers` has each text's place in its own request."""
    records = []
    results = summarizer.results(order.texts, order.options, traces=order.explain, numbers=numbers)
    for text, result in zip(order.texts, results, strict=True):
        records.append(result.record())
        if order.explain:
            records[-1]["explanation"] = explain(result, text)
    return records


def answer_in_steps(summarizer: Summarizer, order: Order, numbers: list[int]) -> list[Record]:
    """`answer` as a `Work`'s function. The summarizer need not know that it is being paused."""
    pausing = copy.copy(summarizer)
    pausing.backend = cast(Backend, _Pausing(summarizer.backend))
    pausing.checker = cast(Checker, _PausingChecker(summarizer.checker))
    return answer(pausing, order, numbers)


def give_way() -> None:
    """End the step of the `Work` whose function calls this. It returns at the next step, or raises if abandoned."""
    cast(greenlet, getcurrent().parent).switch(None)


class Work:
    """A function that is run in steps. A greenlet keeps its place between them."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self._function = function
        self._running: greenlet | None = None

    def step(self) -> Any:
        """Go on until the function gives way. Gives its result, a `Refusal`, or None if there is more to do."""
        try:
            if self._running is None:
                self._running = greenlet(self._function)  # made here, since it belongs to the thread that makes it
            return self._running.switch()
        except Exception as error:
            # The error's frames hold the batch's tensors, which must be gone before the next batch needs their memory.
            _clear_frames(error)
            return refusal_for(error)

    def abandon(self) -> None:
        if self._running:
            self._running.throw()


class _Pausing:
    """A backend that gives way before each batch but its first."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._has_written = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def write(self, passages: Sequence[Any], options: GenerateOptions, traces: bool) -> list[list[Summary]]:
        if self._has_written:
            give_way()
        self._has_written = True
        return self._backend.write(passages, options, traces)


class _PausingChecker:
    """A checker that gives way between sentences."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker

    def check(self, document: Document, summaries: Sequence[str]) -> list[list[Verdict]]:
        return self._checker.check(document, summaries, progress=lambda done, total: give_way())


def _clear_frames(error: BaseException | None) -> None:
    """A frame that keeps its own error is a cycle, which would wait for the garbage collector."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
