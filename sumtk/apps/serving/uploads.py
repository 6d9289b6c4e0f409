"""From an uploaded file to a `Document`. Each is read by a process of its own, which ends if the client leaves."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sumtk.apps.serving.options import Limits
from sumtk.apps.serving.refusals import Refusal, limit_of
from sumtk.core.errors import OptionError, SumtkError, printable
from sumtk.documents.document import Document
from sumtk.documents.isolating import Worker
from sumtk.documents.reading import read_apart

_LONGEST_NAME = 255
_SUFFIX = re.compile(r"(?:\.[a-z0-9]{1,16})?(?:\.gz)?\Z")  # all of a client's name that reaches the disk


class Uploads:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._in_hand = 0
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._threads = ThreadPoolExecutor(2 * limits.max_uploads)  # those of cancelled uploads take a moment to end

    @contextmanager
    def place(self) -> Iterator[None]:
        """An upload holds one from its first byte until it is answered."""
        if self._in_hand >= self._limits.max_uploads:
            limit = limit_of(self._limits.max_uploads, "max_uploads")
            raise Refusal(503, f"The server is busy with other documents, up to {limit}. Try again shortly.")
        self._in_hand += 1
        try:
            yield
        finally:
            self._in_hand -= 1

    async def read(self, content: BinaryIO, given_name: str) -> Document:
        name = printable(re.split(r"[/\\]", given_name)[-1][-_LONGEST_NAME:]) or "upload"
        worker = self._idle.pop() if self._idle else Worker()
        self._busy.add(worker)
        try:
            document = await asyncio.wrap_future(self._threads.submit(_read, content, name, worker))
        except Refusal:
            self._idle.append(worker)
            raise
        except BaseException:  # its client has left
            self._threads.submit(worker.close)
            raise
        finally:
            self._busy.remove(worker)
        self._idle.append(worker)
        if len(document.text) > self._limits.max_document_chars:
            limit = limit_of(self._limits.max_document_chars, "max_document_chars")
            raise Refusal(413, f"{name} has {len(document.text):,} characters, over {limit}. Split it.")
        return document

    def close(self) -> None:
        """End the processes, and wait until every file is deleted."""
        for worker in [*self._idle, *self._busy]:
            worker.close()
        self._threads.shutdown()


def _read(content: BinaryIO, name: str, worker: Worker) -> Document:
    """The readers need a path. Its folder is this user's alone, and lasts only as long as the reading."""
    with tempfile.TemporaryDirectory(prefix="sumtk-upload-") as folder:
        path = Path(folder, "upload" + "".join(_SUFFIX.findall(name.lower())))
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        try:
            return read_apart(path, name, worker)
        except SumtkError as error:
            raise Refusal(422, _for_a_client(error, path).replace(str(path), name)) from None


def _for_a_client(error: SumtkError, path: Path) -> str:
    """It has neither flags nor an environment to set."""
    if isinstance(error, OptionError):
        return f"{error.problem} Save it as UTF-8."
    if "SUMTK_PDF_PASSWORD" in str(error):
        return f"{path} is locked by a password. Open it, and save a copy that has none."
    return str(error)
