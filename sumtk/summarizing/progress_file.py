"""The file in which `generate --resume` keeps finished batches, so that a killed run can go on.

Its first line describes the run. Each further line holds one batch's summaries, after a checksum. A resumed run makes
the same batches in the same order, and takes each from the file until that ends. So even the batches that are left get
the neighbours that they would have had, and every score has the same digits.
"""

import json
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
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
        if changed := [name for name in now | before if now.get(name) != before.get(name)]:
            raise self._changed(", ".join(changed))

    def summaries(self, inputs: Any, summarize: Callable[[], Summaries]) -> Summaries:
        """The next batch's summaries: those that were kept, or else new ones. `inputs` is any JSON that tells it."""
        key = _checksum(json.dumps(inputs).encode()).decode()
        if kept := self._next_kept():
            if kept["inputs"] != key:
                raise self._changed("the input")
            summaries = [[Summary(**values) for values in own] for own in kept["summaries"]]
            self._replayed_inputs += len(summaries)
        else:
            summaries = summarize()
            rows = [[vars(each) for each in own] for own in summaries]
            self._append(_as_line({"inputs": key, "summaries": rows}))
        self.batches += 1
        return summaries

    def require_all_used(self) -> None:
        """A pipe has no checksum, so only this shows that it has become shorter."""
        if self._next_kept():
            raise self._changed("the input")

    def _next_kept(self) -> Any:
        if not self._replaying:
            return None
        start = self._file.tell()
        kept = _from_line(self._file.readline())
        if kept is None:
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
    """The file beside `output`. It is removed if the block ends well, or if it is new and has nothing to keep."""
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
                path.unlink(missing_ok=True)
            raise
    path.unlink(missing_ok=True)
