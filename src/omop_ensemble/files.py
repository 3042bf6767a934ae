"""Writing files, so that each is private, and either whole or as it was."""

import atexit
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Lock

lazy from filelock import FileLock

from omop_ensemble.errors import InputError

_SCRATCH_PREFIX = ".omop-ensemble-"
_LOCK, _CONTENT = "lock", "content"
_outer_umasks: list[int] = []
_changing_umask = Lock()


def output_folder(path: str | Path) -> Path:
    folder = Path(path).expanduser()
    if re.match(r"[\w+]{2,}:/", str(path)):  # its password would become a folder's name
        raise InputError("--out takes a folder. For results in a database, give --results.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise InputError(f"{folder} is a file. Name a folder instead.") from None
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} is not writable. Choose another with --out.")
    return folder


@contextmanager
def owner_only() -> Iterator[None]:
    """Files made meanwhile are private, also those that DuckDB makes and remakes by itself."""
    with _changing_umask:
        _outer_umasks.append(os.umask(0o077))
    try:
        yield
    finally:
        with _changing_umask:  # in whatever order threads leave, the last restores the user's
            os.umask(_outer_umasks.pop())


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder that is removed afterwards or, if we are killed, by the next process."""
    parent = parent or Path(tempfile.gettempdir())
    # A lock ends with its process. The content comes only once the lock is held.
    for content in parent.glob(f"{_SCRATCH_PREFIX}*/{_CONTENT}"):
        with suppress(OSError), FileLock(content.with_name(_LOCK), blocking=False):
            shutil.rmtree(content.parent, ignore_errors=True)
    folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
    try:
        with FileLock(folder / _LOCK, thread_local=False):
            (folder / _CONTENT).mkdir()
            yield folder / _CONTENT
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@cache
def private_folder() -> str:
    """Only its owner can read it, and it is removed at exit."""
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    return str(until_exit.enter_context(scratch_folder()))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft, readable by its owner only, that takes the place of `path` if all goes well."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}, because a folder has that name. Move it away.")
    with scratch_folder(path.parent) as folder:
        draft = folder / path.name
        draft.touch(0o600)
        try:
            yield draft
            flush(draft)
        except OSError as error:
            if error.errno and error.filename in (None, str(draft)):
                error.filename = str(path)
            raise
        draft.replace(path)


def flush(path: Path) -> None:
    """Some disks say that they are full only now."""
    with path.open("rb+") as written:
        os.fsync(written.fileno())
