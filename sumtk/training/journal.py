"""What a run tells: lines for a person, a JSON-lines file, and TensorBoard's curves."""

import json
import logging
import math
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sumtk.errors import import_extra
from sumtk.training.validation import Validation

log = logging.getLogger("sumtk")
_FEW_DISTINCT = 0.2


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


class Journal:
    def __init__(self, path: Path | None, tensorboard_logdir: str | None) -> None:
        """With no `path`, as in all processes but the first, nothing is written."""
        self.path, self._curves = path, None
        if path and tensorboard_logdir:
            import_extra("tensorboard", "tensorboard", "--tensorboard-logdir")
            from torch.utils.tensorboard import SummaryWriter

            self._curves = SummaryWriter(tensorboard_logdir)

    def rewind(self, size: int) -> None:
        """Keep the first `size` bytes: what follows was written after the checkpoint that is being resumed."""
        if self.path:
            with self.path.open("ab") as file:
                file.truncate(min(size, self.size))

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path else 0

    def write(self, event: str, content: Mapping[str, Any]) -> None:
        if self.path:
            finite = {
                name: None if value in (math.inf, -math.inf) or value != value else value
                for name, value in content.items()
            }
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"event": event, **finite}, ensure_ascii=False) + "\n")

    def figures(self, event: str, update: int, epoch: int, figures: Mapping[str, float], **more: Any) -> None:
        self.write(event, {"update": update, "epoch": epoch, **figures, **more})
        shown = " | ".join(f"{name} {_figure(value)}" for name, value in figures.items())
        log.info("%s | epoch %d | update %d | %s", event, epoch, update, shown)
        if self._curves:
            for name, value in figures.items():
                self._curves.add_scalar(f"{event}/{name}", value, update)
            self._curves.flush()

    def validation(self, update: int, epoch: int, result: Validation, best: bool) -> None:
        self.figures(
            "valid", update, epoch, result.figures, best=best, samples=[each._asdict() for each in result.samples]
        )
        for sample in result.samples:
            for name, text in sample._asdict().items():
                log.info("  %9s: %s", name, textwrap.shorten(text, 300, placeholder=" ..."))
        distinct = result.figures.get("distinct", 1)
        if distinct < _FEW_DISTINCT or (
            len(result.samples) > 2 and len({each.summary for each in result.samples}) == 1
        ):
            log.warning(
                "Only %.0f%% of the summaries are distinct: the model is ignoring its input. That is usual at first; "
                "if it lasts, try a lower --lr, --copy or more data.",
                100 * distinct,
            )
