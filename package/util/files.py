"""Reading text as editors really save it, and writing so that nothing is lost."""

import codecs
import contextlib
import errno
import json
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from osotrio.util.errors import InputError
from osotrio.util.options import check_version, parse_decimal

MAX_JSON_BYTES = 2**20
UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
"""What a network disk answers when it cannot lock or flush a file."""

_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_REPLACE_PAUSES = (0.01, 0.1, 0.4, 1.5, 3.0, 5.0)


def read_text(path: Path, kind: str, max_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # A pipe has none.
            content = b"" if size > max_bytes else file.read(-1 if size else max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None
    if max(size, len(content)) > max_bytes:
        limit = f"{max_bytes >> 20:,} MiB" if max_bytes >> 20 else f"{max_bytes >> 10} KiB"
        raise InputError(f"{path} is over {limit}, too large a {kind}")
    return decode(content)


def read_versioned_json(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The fields of a small file of ours. Its `format_version` is a whole number."""
    text = read_text(path, f"{kind} file", MAX_JSON_BYTES)
    try:
        stored = json.loads(text, parse_float=parse_decimal)
        found = stored["format_version"]
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged: it is not a {kind}'s JSON") from None
    return dict(stored, format_version=check_version(path, found, version))


def decode(content: bytes) -> str:
    """Text with plain line ends, from UTF-8, marked UTF-16 or else Windows-1252."""
    from bs4.dammit import UnicodeDammit  # Slow to import.

    if content in (b"", codecs.BOM_UTF8, *_UTF_16):  # It fails on empty text.
        return ""
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def append_line(path: Path, line: str) -> str:
    """Add a line of ASCII in the file's own encoding, and return the text that came before it.

    It is one write at the end, so several processes may add to a file at once.
    """
    with _naming(path), path.open("a+b", buffering=0) as file:
        file.seek(0)
        old = file.readall()
        encoding = _UTF_16.get(old[:2], "ascii")
        ending = "\r\n" if "\r\n".encode(encoding) in old else "\n"
        is_whole = not old or old.endswith("\n".encode(encoding))
        content = f"{'' if is_whole else ending}{line}{ending}".encode(encoding)
        written = file.write(content)
        start = file.tell() - written
        if written < len(content):
            file.truncate(start)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        _sync(file)
        file.seek(0)
        return decode(file.read(start))


def require_writable(path: Path) -> None:
    """Refuse a path at which no file could be written, even with new folders above it."""
    nearest = next(filter(os.path.lexists, (path, *path.absolute().parents)))
    if os.path.isdir(path):  # noqa: PTH112  (unlike Path's, these take any text)
        raise InputError(f"cannot save to {path}: it is a folder")
    if nearest != path and not os.path.isdir(nearest):  # noqa: PTH112
        raise InputError(f"cannot save to {path}: {nearest} is not a folder")
    if os.path.exists(nearest) and not os.access(nearest, os.W_OK):  # noqa: PTH110
        raise InputError(f"cannot save to {path}: {nearest} cannot be written to")


def save_failure(error: OSError) -> str:
    return f"cannot save to {error.filename}: {error.strerror}"


def save_file(path: Path, content: bytes) -> None:
    """Write a file that a user named. Only its content changes, and in one step if that can be."""
    is_replaceable = not path.exists() or (
        path.is_file()
        and path.stat().st_nlink == 1
        and all(os.access(each, os.W_OK) for each in (path, path.resolve().parent))
    )
    if is_replaceable:
        write_atomically(path, content, has_lock=False)
    else:
        path.write_bytes(content)


def write_atomically(path: Path, content: bytes, has_lock: bool = True) -> None:
    """Whatever happens, `path` holds its old content or all of the new, under its old permissions.

    `has_lock` says that no other process writes this file.
    """
    target = Path(os.path.realpath(path))
    temporary = temporary_path(target if has_lock else target.with_name(secrets.token_hex(8)))
    with _naming(path), contextlib.ExitStack() as undo:
        with temporary.open("wb") as file:
            undo.callback(temporary.unlink, missing_ok=True)
            _copy_permissions(target, temporary)
            file.write(content)
            file.flush()
            _sync(file)
        _replace(temporary, target)


def _sync(file: IO[bytes]) -> None:
    try:
        os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in (*UNSUPPORTED, errno.EINVAL):
            raise


def _copy_permissions(old: Path, new: Path) -> None:
    with contextlib.suppress(OSError):  # There is no old file, or this disk keeps none.
        shutil.copystat(old, new)
        if hasattr(os, "chown"):
            os.chown(new, old.stat().st_uid, old.stat().st_gid)


def _replace(new: Path, old: Path) -> None:
    """Windows refuses while another program has the old file open, which is usually brief."""
    for pause in _REPLACE_PAUSES:
        with contextlib.suppress(PermissionError):
            new.replace(old)
            return
        time.sleep(pause)
    try:
        new.replace(old)
    except PermissionError as error:
        raise PermissionError(error.errno, f"{error.strerror} (is it open elsewhere?)") from None


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def temporary_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")
