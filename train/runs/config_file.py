"""Reads and writes TOML config files, in whatever encoding an editor saved them."""

import re
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from osotrio import migrations
from osotrio.util import InputError, quote
from osotrio.util.files import read_text
from osotrio.util.options import check_version, nested, parse_decimal

_MAX_BYTES = 64 * 1024
_MOST_KEY_PARTS = 16  # The time to parse a dotted key grows with the square of its parts.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = re.compile(
    rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{_MOST_KEY_PARTS}}}", re.MULTILINE
)


def format_config(values: dict[str, Any]) -> bytes:
    return tomli_w.dumps({"format_version": migrations.CONFIG, **nested(values)}).encode()


def read_config(path: Path) -> tuple[dict[str, Any], int]:
    """Its values, and its format version."""
    text = read_text(path, "config file", _MAX_BYTES).replace("\N{NO-BREAK SPACE}", " ")
    if _LONG_KEY.search(text):
        raise InputError(f"{path} has a key of over {_MOST_KEY_PARTS} dotted parts")
    try:
        values = _with_plain_keys(tomllib.loads(text, parse_float=parse_decimal))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    found = values.pop("format_version", migrations.CONFIG)
    return values, check_version(path, found, migrations.CONFIG)


def _with_plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Keys may be spelled as the flags are, with hyphens, and in any letter case."""
    plain: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in plain:
            raise ValueError(f"{quote(name)} is given twice")
        plain[name] = _with_plain_keys(value) if isinstance(value, dict) else value
    return plain
