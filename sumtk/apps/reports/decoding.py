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
from sumtk.summarizing.shortfalls import Losses
from sumtk.text.source import Source

log = logging.getLogger("sumtk")


@dataclasses.dataclass(frozen=True)
class Decoding:
    load: Callable[[Path], Summarizer]
    sources: Callable[[Summarizer], Iterable[Source]]  # the inputs, as that model reads them
    count: int
    search: Mapping[str, Any]  # the flags that the user gave

    def summaries(self, run: Run) -> list[str] | None:
        """What `generate` would write. None if the run has no model yet."""
        summarizer = self._latest_model(run)
        if summarizer is None:
            run.warn("It has no model yet, so it has no scores or summaries.")
            return None
        options = summarizer.options(self.search)
        run.search = dataclasses.asdict(options)
        losses = Losses()
        summaries = []
        with progress("summarizing", self.count, "inputs") as advance:
            for result in summarizer.results(self.sources(summarizer), options, advance=advance):
                losses.add(result)
                summaries.append(result.summaries[0].text)
        losses.report(options, summarizer.writes_pieces)
        return summaries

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
