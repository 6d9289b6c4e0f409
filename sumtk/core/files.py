"""Writing that is all or nothing, and the numbered JSON file that heads each stored format."""

import errno
import json
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from sumtk.core import staging
from sumtk.core.errors import SumtkError

# Stands in a folder while its header is away, so that the files are known as ours even after a kill.
_UNFINISHED = ".sumtk-unfinished"
_NOT_THE_USERS = (".DS_Store", "lost+found", _UNFINISHED, staging.PATTERN)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_stream(path: Path) -> bool:
    """A pipe or a name such as /dev/stdout, which must be written to and not replaced."""
    return path.exists() and (not path.is_file() or str(path.parent) in ("/dev", "/dev/fd", "/proc/self/fd"))


def write_error(name: Path | str, error: OSError) -> SumtkError:
    cure = "Make room, or write elsewhere." if error.errno in _NO_ROOM else "Write elsewhere."
    return SumtkError(f"Could not write {name}: {error.strerror or error}. {cure}")


@contextmanager
def _staged(path: Path, parent: Path) -> Iterator[Path]:
    """A staging path in `parent`. A failure to write there is put in terms of `path`, which the user knows."""
    staged = None
    try:
        with staging.staging(parent) as staged:
            yield staged
    except OSError as error:
        if staged is None or error.errno in _NO_ROOM or str(error.filename).startswith(str(staged)):
            raise write_error(path, error) from error
        raise


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path`, and its permissions, if the block ends well."""
    if is_stream(path):
        try:
            yield path
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise write_error(path, error) from error
            raise
        return
    target = Path(os.path.realpath(path))
    with _staged(path, target.parent) as partial:
        yield partial
        staging.flush(partial)
        staging.replace(partial, target)
        staging.flush(target.parent)


@contextmanager
def text_output(path: Path | None) -> Iterator[IO[str]]:
    """A command's output in UTF-8, which appears only once it is whole. None is standard output."""
    if path is None:
        yield sys.stdout
        return
    mode = "a" if is_stream(path) else "w"
    with atomic_file(path) as new, new.open(mode, encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        yield file


def _names_in(folder: Path) -> list[str]:
    """The files and links in `folder` and below it. Links are not followed."""
    names = []
    for path in sorted(folder.iterdir()):
        if any(path.match(pattern) for pattern in _NOT_THE_USERS):
            continue
        if path.is_dir() and not path.is_symlink():
            names += [f"{path.name}/{name}" for name in _names_in(path)]
        else:
            names.append(path.name)
    return names


def _is_our_header(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(20).split()[:2] == [b"{", b'"format":']


def is_unfinished(folder: Path, header: str) -> bool:
    """Whether a command was killed while it replaced or removed the files of `folder`."""
    return (folder / _UNFINISHED).exists() and not (folder / header).exists()


def own_files(folder: Path, header: str, contents: str) -> list[str]:
    """What sumtk wrote in `folder`: its `header`, and the files that this lists.

    For a header that lists none, those are the files and subfolders whose names match the pattern `contents`.
    """
    if not (_is_our_header(folder / header) or is_unfinished(folder, header)):
        return []
    names = [name for name in _names_in(folder) if name == header or re.fullmatch(contents, name.split("/")[0])]
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
        listed = json.loads((folder / header).read_bytes())["checksums"]
        names = [name for name in names if name == header or name in listed]
    return names


def _take_out(folder: Path, header: str, names: Iterable[str]) -> None:
    """Mark the folder as unfinished. Then remove the header, the other files, and the subfolders they leave empty."""
    (folder / _UNFINISHED).unlink(missing_ok=True)  # if it is a link, it must not be followed
    (folder / _UNFINISHED).touch()
    (folder / header).unlink(missing_ok=True)
    for name in names:
        (folder / name).unlink(missing_ok=True)
        for subfolder in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / subfolder).rmdir()


def remove_own_files(folder: Path, header: str, contents: str) -> None:
    """Remove what sumtk wrote in `folder`, and the folder too if that was all."""
    names = own_files(folder, header, contents)
    if not names and not is_unfinished(folder, header):
        return
    _take_out(folder, header, names)
    (folder / _UNFINISHED).unlink()
    staging.remove_abandoned(folder)
    with suppress(OSError):
        folder.rmdir()


def tidy(folder: Path, header: str, contents: str) -> None:
    """Remove what a killed command was in the middle of writing or removing in `folder`."""
    staging.remove_abandoned(folder)
    if is_unfinished(folder, header):
        remove_own_files(folder, header, contents)
    (folder / _UNFINISHED).unlink(missing_ok=True)


def _move_in(partial: Path, folder: Path, header: str, contents: str) -> None:
    """Replace our files in `folder` by those of `partial`. The header goes first and comes last, so no mix opens."""
    new = [name for name in _names_in(partial) if name != header]
    with staging.one_at_a_time(folder):
        _take_out(folder, header, [name for name in own_files(folder, header, contents) if name not in new])
        for name in [*new, header]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            staging.replace(partial / name, folder / name)
        (folder / _UNFINISHED).unlink()
    staging.flush(folder)


@contextmanager
def atomic_files(path: Path, header: str, contents: str) -> Iterator[Path]:
    """Yield a temporary folder. If the block ends well, its files replace ours in `path`, and any others stay.

    A folder that exists is never renamed: it may be a mount point, or where a shell stands.
    """
    target = Path(os.path.realpath(path))
    staging.remove_abandoned(target.parent)
    with _staged(path, target if target.exists() else target.parent) as partial:
        partial.mkdir()
        yield partial
        for written in (*partial.rglob("*"), partial):
            staging.flush(written)
        if not target.exists():
            with suppress(OSError):  # another command has just made the folder
                partial.rename(target)
                staging.flush(target.parent)
                return
        target.mkdir(exist_ok=True)
        _move_in(partial, target, header, contents)


@contextmanager
def atomic_folder(path: Path, header: str, contents: str) -> Iterator[Path]:
    """As `atomic_files`, for a folder that must be new, empty or wholly ours."""
    foreign = []
    if path.is_dir():
        with staging.one_at_a_time(path):
            own = own_files(path, header, contents)
            foreign = [name for name in _names_in(path) if name not in own]
    elif path.exists():
        foreign = [path.name]
    if foreign:
        raise SumtkError(f"{path} would be replaced, but this command did not write {foreign[0]}. Name a new folder.")
    with atomic_files(path, header, contents) as partial:
        yield partial


def require_new(output: Path) -> None:
    """Refuse, before any work, a folder that holds something or that cannot be written."""
    if output.exists() and (not output.is_dir() or _names_in(output)):
        raise SumtkError(f"{output} exists already. Remove it, or name another --output.")
    nearest = next(path for path in (output, *output.absolute().parents) if path.exists())
    with _staged(output, nearest):
        pass


def _identity(path: Path | None, standard: IO[Any]) -> object:
    """The same for all names of one file. None for a terminal, a pipe or a device, which may be shared."""
    try:
        if path and not path.exists():
            return os.path.realpath(path)
        status = path.stat() if path else os.fstat(standard.fileno())
    except (OSError, ValueError, AttributeError):  # the stream is closed or lives in memory, or the file is barred
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def require_separate(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuse an output that is an input or another output, by any name. None is standard input or output."""
    taken = {_identity(path, sys.stdin): path or "standard input" for path in inputs}
    for path in outputs:
        identity = _identity(path, sys.stdout)
        name = path or "standard output"
        if identity is not None and identity in taken:
            raise SumtkError(f"{taken[identity]} and {name} must be different files. Name another output.")
        taken[identity] = name


def write_header(path: Path, format_number: int, content: dict[str, Any]) -> None:
    text = json.dumps({"format": format_number, **content}, indent=1, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")  # a file's name may not be UTF-8


def read_header(path: Path, format_number: int, kind: str, cure: str) -> dict[str, Any]:
    """Read the JSON that heads a `kind` of folder, refusing formats newer than `format_number`."""
    if not path.is_file():
        raise SumtkError(f"{path.parent} is not a {kind}: it has no {path.name}. {cure}")
    try:
        header = json.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SumtkError(f"{path} is damaged ({error}). {cure}") from error
    if not isinstance(header, dict) or type(header.get("format")) is not int or header["format"] < 1:
        raise SumtkError(f"{path} is damaged: its key format is missing or is not a number from 1. {cure}")
    if header["format"] > format_number:
        raise SumtkError(
            f"{path.parent} is a {kind} of format {header['format']}, and this sumtk reads up to format "
            f"{format_number}. Upgrade sumtk."
        )
    return header
