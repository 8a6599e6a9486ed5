"""Reading text as editors really save it, and writing so that nothing is lost."""

import codecs
import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from osotrio.envs.core.errors import InputError

LOCK_NAME = ".lock"


def read_text(path: Path, kind: str, max_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            is_too_large = os.fstat(file.fileno()).st_size > max_bytes
            content = b"" if is_too_large else file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None
    if is_too_large or len(content) > max_bytes:
        size = f"{max_bytes >> 20} MiB" if max_bytes >> 20 else f"{max_bytes >> 10} KiB"
        raise InputError(f"{path} is over {size}, too large a {kind}")
    return decode(content)


def decode(content: bytes) -> str:
    """UTF-8 or UTF-16 with any line endings, or failing that Windows' Western code page."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", errors="replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    temporary = temporary_path(path)
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def temporary_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def is_unused(folder: Path, first_file: Path) -> bool:
    """New or empty, but for what a process leaves that dies before its first file is written."""
    if not folder.is_dir():
        return not folder.exists()
    return {entry.name for entry in folder.iterdir()} <= {
        LOCK_NAME,
        temporary_path(first_file).name,
    }


def create_numbered(stem: Path) -> Path:
    """Creating a folder is atomic, so processes that start together get different numbers."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(1)
    while True:
        path = stem.with_name(f"{stem.name}-{next(numbers)}")
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            return path


@contextlib.contextmanager
def locked(folder: Path, activity: str) -> Iterator[None]:
    """Create the folder if need be, and keep other processes out. A dead one holds no lock."""
    import filelock  # Slow to import, and the environments never need it.

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK_NAME).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another process is {activity} in {folder}") from None
    with lock:
        yield
