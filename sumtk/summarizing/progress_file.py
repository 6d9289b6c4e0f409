"""The file in which `generate --resume` keeps finished batches, so that a killed run can go on.

Its first line describes the run. Each further line holds one batch's summaries, after a checksum. A resumed run makes
the same batches in the same order, and takes each from the file until that ends. So even the batches that are left get
the neighbours that they would have had, and every score has the same digits.

A run in which some inputs failed leaves the file, with a line that says so. Mending those inputs changes the batches,
so from then on each summary is looked up by its own text. An error is never kept, since a server's may pass.
"""

import json
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from sumtk.core import staging
from sumtk.core.errors import SumtkError
from sumtk.core.files import write_error
from sumtk.summarizing.results import Summary

log = logging.getLogger("sumtk")
Summaries = list[list[Summary]]  # for each input of a batch, best first
_MARK = b"sumtk-resume "
_INCOMPLETE = b"some inputs failed\n"
THE_INPUT = "the input"  # its key in the description of a run
_SECONDS_BETWEEN_SYNCS = 5  # a kill loses no finished batch, and a power cut no more than this


def progress_path(output: Path) -> Path:
    return output.with_name(output.name + ".resume")


def _checksum(content: bytes) -> bytes:
    return xxhash.xxh3_64_hexdigest(content).encode()


def _as_line(value: Any) -> bytes:
    content = json.dumps(value).encode()
    return _checksum(content) + b" " + content + b"\n"


def _from_line(line: bytes) -> Any:
    """None if the line is torn or damaged."""
    checksum, _, content = line.removesuffix(b"\n").partition(b" ")
    return json.loads(content) if line.endswith(b"\n") and checksum == _checksum(content) else None


class ProgressFile:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.batches = 0  # that the file is known to hold
        self.is_kept = False
        self._by_input: dict[str, list[dict[str, Any]]] = {}
        self._path = path
        self._file = file
        self._replaying = True
        self._replayed_inputs = 0
        self._synced = time.monotonic()

    def start(self, run: Mapping[str, Any]) -> None:
        """Describe a new run, or refuse one that differs from the file's. The keys of `run` are fit for a message."""
        line = self._file.readline()
        if not _MARK.startswith(line[: len(_MARK)]):
            raise SumtkError(f"{self._path} is in the way of --resume, and sumtk did not write it. Move it.")
        if not line.endswith(b"\n"):  # the file is new, or its run was killed before the first line was whole
            self._replaying = False
            self._file.truncate(0)
            self._append(_MARK + _as_line(run))
            return
        before = _from_line(line.removeprefix(_MARK))
        if before is None:
            raise SumtkError(f"{self._path} is damaged. Remove it to start again.")
        now = json.loads(json.dumps(run))
        start = self._file.tell()
        is_incomplete = _INCOMPLETE in self._file
        self._file.seek(start)
        changed = [name for name in now | before if now.get(name) != before.get(name)]
        if changed and not (is_incomplete and changed == [THE_INPUT]):
            raise self._changed(", ".join(changed))
        while is_incomplete and (kept := self._next_kept()):
            self._by_input.update(zip(kept["inputs"], kept["summaries"], strict=True))

    def summaries(self, inputs: Sequence[Any], summarize: Callable[[list[int]], Summaries]) -> Summaries:
        """The next batch's summaries: those that were kept, and new ones from `summarize`, which is given their places.

        Each of `inputs` is any JSON that decides its summaries.
        """
        keys = [_checksum(json.dumps(each).encode()).decode() for each in inputs]
        kept = self._next_kept()
        if kept and kept["inputs"] != keys:
            raise self._changed(THE_INPUT)
        rows: list[Any] = kept["summaries"] if kept else [self._by_input.get(key) for key in keys]
        if places := [at for at, row in enumerate(rows) if row is None]:
            for at, own in zip(places, summarize(places), strict=True):
                rows[at] = [vars(each) for each in own]
            good = [at for at, row in enumerate(rows) if not row[0]["error"]]
            mark = _INCOMPLETE if len(good) < len(rows) else b""
            self._append(mark + _as_line({"inputs": [keys[at] for at in good], "summaries": [rows[at] for at in good]}))
        self.batches += 1
        return [[Summary(**values) for values in row] for row in rows]

    def keep(self) -> None:
        """Let the file outlive this run, for one that is given the failed inputs mended."""
        self.require_all_used()
        self._append(_INCOMPLETE)
        self.is_kept = True

    def require_all_used(self) -> None:
        """A pipe has no checksum, so only this shows that it has become shorter."""
        if self._next_kept():
            raise self._changed(THE_INPUT)

    def _next_kept(self) -> Any:
        if not self._replaying:
            return None
        start = self._file.tell()
        line = self._file.readline()
        if line == _INCOMPLETE:
            return self._next_kept()
        kept = _from_line(line)
        if kept:
            self._replayed_inputs += len(kept["inputs"])
        else:
            self._replaying = False
            self._file.truncate(start)
            log.info("Resuming: %s had %s finished summaries.", self._path, f"{self._replayed_inputs:,}")
        return kept

    def _append(self, line: bytes) -> None:
        try:
            while line:  # past the buffer, which would try a failed write again when the file is closed
                line = line[os.write(self._file.fileno(), line) :]
            if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
                staging.flush(self._path)
                self._synced = time.monotonic()
        except OSError as error:
            raise write_error(self._path, error) from error

    def _changed(self, what: str) -> SumtkError:
        return SumtkError(
            f"Cannot resume, since this has changed: {what}. Repeat the first command, or remove {self._path} to "
            "start again."
        )


@contextmanager
def open_progress(output: Path, run: Mapping[str, Any]) -> Iterator[ProgressFile]:
    """The file beside `output`. It goes if the block ends well and did not `keep` it, or if it is new and empty."""
    path = progress_path(output)
    is_new = not path.exists()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)  # as private as the unfinished output
        file = path.open("a+b")
    except OSError as error:
        raise write_error(path, error) from error
    with file:
        if staging.lock(file.fileno(), wait=False) is False:
            raise SumtkError(f"Another command is writing {path}. Let it end, or name another --output.")
        file.seek(0)
        progress = ProgressFile(path, file)
        progress.start(run)
        try:
            yield progress
        except BaseException:
            if is_new and not progress.batches:
                file.close()  # Windows removes no file that is open
                path.unlink(missing_ok=True)
            raise
    if not progress.is_kept:
        path.unlink(missing_ok=True)
