"""A hidden folder in which an output is written before it takes its place. Each writer has its own."""

import errno
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PATTERN = ".sumtk-*.partial"
_LOCK = "lock"
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)
_in_use: dict[Path, int] = {}  # each with the id of its process, since a forked worker inherits this


def lock(descriptor: int, wait: bool) -> bool | None:
    """Lock an open file until it is closed. False if another process has it, and None if there are no locks here."""
    from filelock import lock_descriptor  # slow to import, for a command that writes no file

    try:
        return lock_descriptor(descriptor, blocking=wait)
    except OSError:
        return None


def _is_abandoned(folder: Path) -> bool:
    """A writer takes its lock before it adds anything else, and holds it for as long as it lives."""
    path = folder / _LOCK
    if folder.is_symlink() or not stat.S_ISREG(path.lstat().st_mode) or len(list(folder.iterdir())) < 2:
        return False
    with path.open("r+b") as file:
        return lock(file.fileno(), wait=False) is True


def remove_abandoned(parent: Path) -> None:
    """Remove what killed writers left in `parent`."""
    for folder in parent.glob(PATTERN):
        with suppress(OSError):  # it is another user's, or has just gone
            if _is_abandoned(folder):
                shutil.rmtree(folder)


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """Yield a free path in a new private folder within `parent`. What is still there afterwards is removed."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    prefix, suffix = PATTERN.split("*")
    folder = Path(tempfile.mkdtemp(suffix, prefix, parent))
    _in_use[folder] = os.getpid()
    try:
        with (folder / _LOCK).open("wb") as file:
            lock(file.fileno(), wait=True)
            yield folder / "new"
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        del _in_use[folder]


def remove_in_use() -> None:
    """For a process that is about to end without finishing its work."""
    for folder, owner in list(_in_use.items()):
        if owner == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def one_at_a_time(folder: Path) -> Iterator[None]:
    """Wait for any other process that is moving files into `folder`, where the file system has locks."""
    if sys.platform == "win32":  # it cannot open a folder
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        lock(descriptor, wait=True)
        yield
    finally:
        os.close(descriptor)


def flush(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk."""
    if sys.platform == "win32":  # it can open neither a folder nor a read-only file for this
        return
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED and not path.is_dir():  # many network file systems flush no folder
            raise


def replace(staged: Path, path: Path) -> None:
    """Rename a staged file to `path`, with the permissions of the file that was there."""
    if path.is_file() and not path.is_symlink():
        before = path.stat()
        if sys.platform != "win32":
            with suppress(OSError):  # the user is not in that group
                os.chown(staged, -1, before.st_gid)
        with suppress(OSError):  # this file system has no permissions
            staged.chmod(before.st_mode & 0o777)
    try:
        staged.replace(path)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        shutil.copyfile(staged, path)  # a file that is mounted into a container can only be written over
