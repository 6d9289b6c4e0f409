"""What a run's folder tells of the run. This needs no torch, takes no lock, and works while the run goes on."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sumtk.core.errors import SumtkError
from sumtk.models.header import HEADER, is_export, model_folder, read_unverified_header

log = logging.getLogger("sumtk")
LOG = "log.jsonl"
_LOCK = "run.lock"  # the first thing that a run writes
Event = dict[str, Any]


@dataclass
class Run:
    path: Path
    name: str = ""  # of its system, which it shares only with that system's other seeds
    options: dict[str, Any] = field(default_factory=dict)
    search: dict[str, Any] = field(default_factory=dict)  # the options of generate, once the run has been decoded
    parameters: int | None = None
    vocabulary_hash: str | None = None
    corpus_hash: str | None = None  # older logs lack it
    train: list[Event] = field(default_factory=list)
    valid: list[Event] = field(default_factory=list)
    end: Event | None = None
    resumed_at: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the page
    cut: set[int] = field(default_factory=set)  # the places of the inputs of which it read only the start
    has_folder: bool = True  # if not, `path` is a file of summaries or the name of a model, and there is no log

    @property
    def model(self) -> Path | None:
        """The model that `generate` would take now, if there is one yet."""
        if not self.has_folder:
            return None
        folder = model_folder(self.path)
        return folder if (folder / HEADER).exists() else None

    @property
    def best(self) -> Event | None:
        return next((event for event in reversed(self.valid) if event.get("best")), None)

    @property
    def updates(self) -> int | None:
        return max((event["update"] for event in self.train[-1:] + self.valid[-1:]), default=None)

    def files(self) -> list[Path]:
        """The files that the run or the model cannot do without."""
        if not self.has_folder:
            return []
        models = [self.path / "best", self.path / "last"]
        if (self.path / HEADER).exists():
            return [*self.path.glob("model.*"), self.path / "vocabulary.txt", self.path / "pipeline.json"]
        return [self.path / LOG, *(path for folder in models for path in folder.glob("*"))]

    def warn(self, note: str) -> None:
        self.notes.append(note)
        log.warning("%s: %s", self.path, note)


def read_run(path: Path) -> Run:
    """`path` may also be a model's folder, which has options but no curves."""
    run = Run(path)
    if not path.is_dir():
        cause = "is not a folder" if path.exists() else "does not exist"
        raise SumtkError(f"{path} {cause}. Name the --save-dir of a run.")
    if not (run.model or (path / LOG).exists() or (path / _LOCK).exists()):
        if is_export(path):
            raise SumtkError(f"{path} is an ONNX export, which keeps no log. Name the run that it was made from.")
        raise SumtkError(f"{path} is not a run: it has no {LOG} and no model. Name the --save-dir of a run.")
    for event in _events(run):
        _take_in(run, event)
    _read_header(run)
    return run


def _events(run: Run) -> list[Event]:
    try:
        lines = (run.path / LOG).read_bytes().split(b"\n")
    except FileNotFoundError:
        return []
    events = []
    damaged = []
    for number, line in enumerate(lines, start=1):
        if event := _parse(line):
            events.append(event)
        elif line.strip() and number < len(lines):  # what follows the last line feed is still being written
            damaged.append(number)
    if damaged and not events:
        raise SumtkError(f"{run.path / LOG} is not a log that sumtk train wrote. Name the --save-dir of a run.")
    if damaged:
        run.warn(f"Left out {len(damaged):,} damaged line(s) of {LOG}, first line {damaged[0]:,}.")
    return events


def _parse(line: bytes) -> Event | None:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(event, dict) or not isinstance(event.get("event"), str) or type(event.get("update")) is not int:
        return None
    if event["event"] == "start" and not isinstance(event.get("options"), dict):
        return None
    return event


def _take_in(run: Run, event: Event) -> None:
    match event["event"]:
        case "start":
            update = event["update"]
            if update:
                run.resumed_at.append(update)
            # What an earlier launch logged after this update was lost with it.
            run.train = [each for each in run.train if each["update"] <= update]
            run.valid = [each for each in run.valid if each["update"] <= update]
            started_from = event.get("init_from") or run.options.get("init_from")  # a resumed launch names none
            run.options = event["options"] | ({"init_from": started_from} if started_from else {})
            run.corpus_hash = event.get("corpus_hash")
            run.parameters = event.get("parameters")
            run.end = None
        case "train":
            run.train.append(event)
        case "valid":
            run.valid.append(event)
        case "end":
            run.end = event


def _read_header(run: Run) -> None:
    folder = run.model
    if folder is None:
        return
    try:
        header = read_unverified_header(folder)
    except (SumtkError, FileNotFoundError) as error:
        if not run.options:
            raise
        if (folder / HEADER).exists():  # else the run is replacing it
            run.warn(str(error))
        return
    run.vocabulary_hash = header["vocabulary_hash"]
    run.options = run.options or {"arch": header["arch"], **header["options"], **header["training"]}
