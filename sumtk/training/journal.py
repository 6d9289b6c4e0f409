"""What a run tells: lines for a person, a JSON-lines file, and TensorBoard's curves."""

import json
import logging
import math
import os
import shutil
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sumtk.core.errors import import_extra
from sumtk.core.files import atomic_file, write_error
from sumtk.training.validation import Lead, Validation
from sumtk.training.verdict import comparison

log = logging.getLogger("sumtk")
_FEW_DISTINCT = 0.2


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _for_json(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Journal:
    def __init__(self, path: Path | None, tensorboard_logdir: str | None) -> None:
        """With no `path`, as in all processes but the first, nothing is written."""
        self.path = path
        self._logdir = tensorboard_logdir if path else None
        self._curves: Any = None
        if self._logdir:
            import_extra("tensorboard", "tensorboard", "--tensorboard-logdir")

    @contextmanager
    def drawing_curves(self, first_update: int) -> Iterator[None]:
        """TensorBoard hides what an earlier launch drew from `first_update` on."""
        if not self._logdir:
            yield
            return
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(self._logdir, purge_step=first_update) as self._curves:
            yield

    def rewind(self, size: int) -> None:
        """Keep the first `size` bytes: what follows was written after the checkpoint that is being resumed."""
        if not (self.path and self.path.exists()):
            return
        if self.path.stat().st_nlink > 1:  # a backup made with hard links must stay as it is
            with atomic_file(self.path) as copy:
                shutil.copyfile(self.path, copy)
        os.truncate(self.path, min(size, self.size))

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path else 0

    def write(self, event: str, content: Mapping[str, Any]) -> None:
        if not self.path:
            return
        entry = {"event": event} | {name: _for_json(value) for name, value in content.items()}
        try:
            with self.path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(json.dumps(entry, ensure_ascii=False) + "\n")
        except OSError as error:
            raise write_error(self.path, error) from error

    def last_validation(self, key: str) -> dict[str, Any]:
        """The log's latest entry that is `best`, or is `untuned`. An earlier launch may have written it."""
        found: dict[str, Any] = {}
        if self.path and self.path.exists():
            with self.path.open("rb") as file:
                for line in file:
                    with suppress(ValueError):  # a line that was edited
                        if line.startswith(b'{"event": "valid"') and (entry := json.loads(line)).get(key):
                            found = entry
        return found

    def figures(self, event: str, update: int, epoch: int, figures: Mapping[str, float], **more: Any) -> None:
        self.write(event, {"update": update, "epoch": epoch, **figures, **more})
        shown = " | ".join(f"{name} {_figure(value)}" for name, value in figures.items())
        log.info("%s | epoch %d | update %d | %s", event, epoch, update, shown)
        if self._curves:
            for name, value in figures.items():
                self._curves.add_scalar(f"{event}/{name}", value, update)
            self._curves.flush()

    def validation(self, update: int, epoch: int, result: Validation, lead: Lead | None, **more: Any) -> None:
        more["samples"] = [each._asdict() for each in result.samples]
        if lead:
            more |= {"pairs": len(result.scores), "lead": lead.name}
            more |= {f"lead_{name}": value for name, value in lead.figures.items()}
            more |= comparison("lead", result.scores, lead.scores)
        if more.get("untuned"):
            more["scores"] = result.scores
        elif untuned := self.last_validation("untuned"):
            more |= comparison("untuned", result.scores, {int(at): score for at, score in untuned["scores"].items()})
        self.figures("valid", update, epoch, result.figures, **more)
        if lead:
            sides = (f"{name} {result.figures[name]:.1f} against {value:.1f}" for name, value in lead.figures.items())
            log.info("  model against the baseline %s: %s", lead.name, " | ".join(sides))
        for sample in result.samples:
            for name, text in sample._asdict().items():
                log.info("  %9s: %s", name, textwrap.shorten(text, 300, placeholder=" ..."))
        distinct = result.figures.get("distinct", 1)
        samples_agree = len(result.samples) > 2 and len({each.summary for each in result.samples}) == 1
        if distinct < _FEW_DISTINCT or samples_agree:
            log.warning(
                "Only %.0f%% of the summaries are distinct: the model is ignoring its input. That is usual at first; "
                "if it lasts, try a lower --lr, --copy or more data.",
                100 * distinct,
            )
