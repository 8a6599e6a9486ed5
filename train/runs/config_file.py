"""Reads and writes TOML config files, in whatever encoding an editor saved them."""

import codecs
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from osotrio.envs import InputError
from osotrio.envs.core.errors import quote

_FORMAT_VERSION = 1
_MAX_BYTES = 64 * 1024


def format_config(values: dict[str, Any]) -> bytes:
    return tomli_w.dumps({"format_version": _FORMAT_VERSION, **values}).encode()


def read_config(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the config file {path}: {error.strerror}") from None
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path} is over {_MAX_BYTES // 1024} KiB, too large a config file")
    try:
        values = _with_plain_keys(tomllib.loads(_decode(content)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    version = values.pop("format_version", _FORMAT_VERSION)
    if version != _FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {quote(version)}, and this osotrio reads version "
            f"{_FORMAT_VERSION}: a newer format needs a newer osotrio"
        )
    return values


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")


def _with_plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Keys may be spelled as the flags are, with hyphens, and in any letter case."""
    plain: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in plain:
            raise ValueError(f"{quote(name)} is given twice")
        plain[name] = _with_plain_keys(value) if isinstance(value, dict) else value
    return plain
