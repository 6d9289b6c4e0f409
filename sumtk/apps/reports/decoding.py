"""Summarizing a report's inputs with a run's model, which the run may be replacing at that moment."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from sumtk.apps.reports.runs import Run
from sumtk.core.errors import SumtkError
from sumtk.core.progress import progress
from sumtk.models.header import HEADER
from sumtk.summarizing import Summarizer
from sumtk.summarizing.backend import Request

log = logging.getLogger("sumtk")


@dataclasses.dataclass(frozen=True)
class Decoding:
    load: Callable[[Path], Summarizer]
    requests: Callable[[Summarizer], Iterable[Request]]  # the inputs, with any tags that this model reads
    count: int
    search: Mapping[str, Any]  # the flags that the user gave

    def summaries(self, run: Run) -> list[str] | None:
        """What `generate` would write. None if the run has no model yet."""
        summarizer = self._latest_model(run)
        if summarizer is None:
            run.warn("It has no model yet, so it has no scores or summaries.")
            return None
        return self.summaries_by(summarizer, run)

    def summaries_by(self, summarizer: Summarizer, run: Run) -> list[str]:
        options = summarizer.options(self.search)
        run.search = dataclasses.asdict(options)
        with progress("summarizing", self.count, "inputs") as advance:
            results = summarizer.run(self.requests(summarizer), options, advance=advance)
            summaries = []
            for place, result in enumerate(results):
                summaries.append(result.summaries[0])
                if result.truncated:
                    run.cut.add(place)
        if refused := [summary.error for summary in summaries if summary.error]:
            run.warn(f"{len(refused)} input(s) have no summary, and count as blank. {refused[0]}")
        return [summary.text for summary in summaries]

    def _latest_model(self, run: Run) -> Summarizer | None:
        while folder := run.model:
            log.info("Summarizing with %s", folder)
            before = _header(folder)
            try:
                summarizer = self.load(folder)
            except (SumtkError, FileNotFoundError):
                if before is not None and _header(folder) == before:  # no save came in between, so the fault is real
                    raise
                continue
            if folder == run.path / "last":
                run.notes.append("The scores and summaries are of its last model, as it has no best one.")
            return summarizer
        return None


def _header(folder: Path) -> bytes | None:
    try:
        return (folder / HEADER).read_bytes()
    except FileNotFoundError:
        return None
