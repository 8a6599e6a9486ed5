"""Reading text as editors really save it, and writing so that nothing is lost."""

import codecs
import contextlib
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from osotrio.envs.core.errors import InputError, quote

LOCK_NAME = ".lock"

_MAX_JSON_BYTES = 2**20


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


def read_versioned_json(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The fields of a small file of ours, without its `format_version`."""
    text = read_text(path, f"{kind} file", _MAX_JSON_BYTES)
    try:
        stored = json.loads(text)
        found = stored.pop("format_version")
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged: it is not a {kind}'s JSON") from None
    if found != version:
        raise InputError(
            f"{path} has format version {quote(found)}, and this osotrio reads "
            f"version {version}: a newer format needs a newer osotrio"
        )
    return dict(stored)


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
