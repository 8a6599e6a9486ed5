"""Typed options for games, agents and training, checked against a dataclass's annotations."""

import contextlib
import dataclasses
import decimal
import itertools
import math
import numbers
import os
import re
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from osotrio.util.errors import InputError, UnknownOptionError, quote

Options = TypeVar("Options")
Item = TypeVar("Item")

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_THOUSANDS_OR_DECIMALS = re.compile(r"\s*[+-]?(?!0)\d{1,3}\.\d{3}\s*")
_BEFORE_OPTIONS = re.compile(r":(?=\s*[\w-]+\s*=)")
_MOST_DIGITS = 400  # More than a float holds.
_LONGEST_SPEC = 10_000


@dataclasses.dataclass(frozen=True)
class Range:
    """Inclusive bounds, as in `Annotated[int, Range(1, 26)]`."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"from {self.low:,} to {self.high:,}"


@dataclasses.dataclass(frozen=True)
class Converted:
    """A check of one's own, as in `Annotated[str, Converted(function, "NAME")]`."""

    function: Callable[[str, Any], Any]
    """It takes the option's name and value, and returns the value to keep."""
    metavar: str
    """What a flag's help calls the value. It ends in `...]` if there may be several."""


Seed = Annotated[int, Range(0, 2**64 - 1)]
Seconds = Annotated[float, Range(1e-9, 1_000_000_000)]


def parse_spec(spec: object, kind: str) -> tuple[str, dict[str, str]]:
    """Split `name:key=value,key=value` into the name and its options, still as text."""
    if not isinstance(spec, str):
        raise InputError(f"the {kind} must be a spec such as name:key=value, not {quote(spec)}")
    if len(spec) > _LONGEST_SPEC:
        raise InputError(f"the {kind} {quote(spec)} is over {_LONGEST_SPEC:,} characters long")
    name, _, listed = spec.partition(":")
    options: dict[str, str] = {}
    for item in filter(str.strip, listed.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        key = key.lower().replace("-", "_")
        if not (key and equals and value):
            raise InputError(f"{quote(item)} in {kind} {quote(spec)} is not of the form key=value")
        if key in options:
            raise InputError(f"{kind} {quote(spec)} gives {quote(key)} twice")
        options[key] = value
    return name.strip().lower(), options


def split_options(spec: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each way to read a spec as a stem and options, where the stem or a value may hold a colon."""
    for colon in _BEFORE_OPTIONS.finditer(spec):
        yield spec[: colon.start()], parse_spec(spec[colon.start() :], "agent")[1]


def with_options(stem: str, options: Mapping[str, Any]) -> str:
    """A spec with these options after any that it has."""
    listed = ",".join(f"{key}={value}" for key, value in options.items())
    return f"{stem}{',' if _BEFORE_OPTIONS.search(stem) else ':'}{listed}" if listed else stem


def join_options(written: dict[str, str], given: dict[str, Any]) -> dict[str, Any]:
    for key in written.keys() & given.keys():
        raise InputError(f"{quote(key)} is given both in the spec and as an argument")
    return written | given


def file_stem(spec: str) -> str:
    return re.sub("[:=,]", "-", spec)


def format_spec(name: str, options: Any) -> str:
    """The shortest spec for these options: defaults are left out."""
    changed = {
        field.name: str(getattr(options, field.name)).lower()
        for field in dataclasses.fields(options)
        if getattr(options, field.name) != field.default
    }
    return with_options(name, changed)


def build_options(cls: type[Options], values: Mapping[str, Any], owner: str) -> Options:
    """Make the dataclass `cls` from typed values or their text. A default of None stays."""
    hints = get_type_hints(cls, include_extras=True)
    for key in values:
        if key not in hints:
            choices = f"its options are {', '.join(hints)}" if hints else "it takes none"
            error = UnknownOptionError(f"{owner} has no option {quote(key)}; {choices}")
            error.option = key
            raise error
    given = {
        key: checked(key, value, hints[key])
        for key, value in values.items()
        if value is not None or getattr(cls, key, ...) is not None
    }
    return cls(**given)


def checked(name: str, value: Any, hint: Any) -> Any:
    """Convert `value` to the type `hint`, or say what `name` must be."""
    if get_origin(hint) in (Union, types.UnionType):
        if value is None:
            return None
        (hint,) = (member for member in get_args(hint) if member is not types.NoneType)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        values = vars(value) if isinstance(value, hint) else value
        if not isinstance(values, Mapping):
            raise InputError(f"{name} must be a table of options, not {quote(value)}")
        return build_options(hint, values, name)
    base, bounds = get_args(hint)[:2] if get_origin(hint) is Annotated else (hint, None)
    if isinstance(bounds, Converted):
        return bounds.function(name, value)
    if base is int and isinstance(value, str) and _THOUSANDS_OR_DECIMALS.fullmatch(value):
        raise InputError(
            f"{name} {quote(value)} can be read two ways: write a whole number without the dot, "
            f"as in {int(value.replace('.', ''))} or {int(float(value))}"
        )
    if base is Path and isinstance(value, str | Path) and str(value) == "-":
        raise InputError(f"{name} must be a path: - stands for no standard stream here")
    converted = _convert(value, base)
    if converted is None or (bounds and not bounds.low <= converted <= bounds.high):
        expected = f"{_describe(base)} {bounds}" if bounds else _describe(base)
        raise InputError(f"{name} must be {expected}, not {quote(value)}")
    return converted


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The entries of nested tables, under names such as `ppo.width`."""
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in flat.items():
        heading, dot, key = name.partition(".")
        if dot and heading not in flat:
            table.setdefault(heading, {})[key] = value
        else:
            table[name] = value
    return table


def limited(name: str, items: Iterable[Item], most: int) -> list[Item]:
    """The items as a list. Too many are refused without reading on, since they may never end."""
    listed = list(itertools.islice(items, most + 1))
    if len(listed) > most:
        raise InputError(f"{name} may have up to {most:,} entries, and has more")
    return listed


def parse_decimal(text: str) -> float | str:
    """A file's decimal number. `1.000` stays text, until `checked` knows what it is to be."""
    return text if _THOUSANDS_OR_DECIMALS.fullmatch(text) else float(text)


def check_version(owner: object, found: object, newest: int) -> int:
    """A `format_version` as a number, if this release can read it."""
    try:
        version = checked("format_version", found, Annotated[float, Range(1, 10**9)])
    except InputError:
        version = None
    if version is None or version % 1:
        raise InputError(f"{owner} has format_version {quote(found)}, which is no version number")
    if version > newest:
        raise InputError(
            f"{owner} has format version {quote(found)}, and this osotrio reads up to version "
            f"{newest}: a newer format needs a newer osotrio"
        )
    return int(version)


def _convert(value: Any, base: Any) -> Any:
    """`value` as a `base`, or None if it is not one."""
    if get_origin(base) is Literal:
        word = value.strip().lower() if isinstance(value, str) else None
        return word if word in get_args(base) else None
    if base is bool:
        is_long = isinstance(value, list | dict) or (isinstance(value, int) and abs(value) > 1)
        return None if is_long else _TRUTH.get(str(value).strip().lower())
    if base is Path:
        is_path = isinstance(value, str | os.PathLike) and str(value) and "\0" not in str(value)
        return Path(value) if is_path else None
    if base is str:
        return value if isinstance(value, str) else None
    return _number(value, base)


def _number(value: Any, base: Any) -> float | None:
    if isinstance(value, str):
        with contextlib.suppress(ValueError, ArithmeticError):
            value = float(value) if base is float else _whole_number(value)
    if isinstance(value, bool | np.bool_) or not isinstance(value, numbers.Real):
        return None
    try:
        number: float = base(value)
    except (ValueError, OverflowError):
        return None
    return number if number == value and number not in (math.inf, -math.inf) else None


def _whole_number(text: str) -> int | None:
    """Exactly, where a float would round a seed such as `1.8e19` or `9007199254740993.0`."""
    number = decimal.Decimal(text)
    is_whole = number.adjusted() < _MOST_DIGITS and number == number.to_integral_value()
    return int(number) if is_whole else None


def _describe(base: Any) -> str:
    if get_origin(base) is Literal:
        return " or ".join(get_args(base))
    words = {bool: "true or false", int: "a whole number", float: "a number", Path: "a path"}
    return words.get(base, "text")
