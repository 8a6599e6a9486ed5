"""Flags from a dataclass, by tyro, with its boxed complaints turned into one line."""

import contextlib
import dataclasses
import difflib
import io
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import tyro

from osotrio.envs import InputError
from osotrio.envs.core.errors import quote

Arguments = TypeVar("Arguments")

_STYLE = (tyro.conf.DisallowNone, tyro.conf.FlagCreatePairsOff)
_NO_HINT = tyro.conf.arg(help_behavior_hint="")
_DECORATION = re.compile(r"\x1b\[[0-9;]*m|[\u2500-\u257f•|+]|-{3,}")
_AS_TYPED = tyro.constructors.ConstructorRegistry()


@_AS_TYPED.primitive_rule
def _leave_as_text(
    info: tyro.constructors.PrimitiveTypeInfo,
) -> tyro.constructors.PrimitiveConstructorSpec[Any] | None:
    """Numbers and choices are checked where Python's and a config file's are, in the same words."""
    if get_origin(info.type) is Literal:
        metavar = "{" + ",".join(get_args(info.type)) + "}"
    elif info.type in (int, float):
        metavar = info.type.__name__.upper()
    else:
        return None
    return tyro.constructors.PrimitiveConstructorSpec(
        nargs=1,
        metavar=metavar,
        instance_from_str=lambda words: words[0],
        is_instance=lambda value: value is not None,
        str_from_instance=lambda value: [str(value)],
    )


def parse(cls: type[Arguments], command: str, arguments: Sequence[str]) -> Arguments:
    complaint = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaint):
            parsed, unknown = tyro.cli(
                _without_none_in_help(cls),
                prog=f"osotrio {command}",
                args=arguments,
                return_unknown_args=True,
                config=_STYLE,
                registry=_AS_TYPED,
            )
    except SystemExit as stop:
        if not stop.code:
            raise
        raise InputError(_one_line(complaint.getvalue(), command)) from None
    if unknown:
        flags = list(_flags(parsed))
        close = difflib.get_close_matches(unknown[0].partition("=")[0], flags, n=1)
        guess = f" (did you mean {close[0]}?)" if close else ""
        general = ", ".join(dict.fromkeys(re.sub(r"\..*", ".*", flag) for flag in flags))
        raise InputError(f"{command} does not take {quote(unknown[0])}{guess}; it takes {general}")
    return parsed


def _without_none_in_help(cls: type[Arguments]) -> type[Arguments]:
    """A subclass whose help omits "(default: None)": each flag's text gives the real default."""
    fields: list[Any] = []
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        if field.default is None:
            fields.append((field.name, Annotated[field.type, _NO_HINT], None))
        elif isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            nested = _without_none_in_help(field.type)
            fields.append((field.name, nested, dataclasses.field(default_factory=nested)))
    return dataclasses.make_dataclass(
        cls.__name__, fields, bases=(cls,), frozen=True, namespace={"__doc__": cls.__doc__}
    )


def _one_line(complaint: str, command: str) -> str:
    _title, *lines = _DECORATION.sub("", complaint).strip().splitlines()
    cause = " ".join(" ".join(lines).split()).partition("For full helptext")[0].rstrip(". ")
    return f"{cause}; see osotrio {command} --help"


def _flags(parsed: Any, prefix: str = "--") -> Iterator[str]:
    for field in dataclasses.fields(parsed):
        value, flag = getattr(parsed, field.name), prefix + field.name.replace("_", "-")
        if dataclasses.is_dataclass(value):
            yield from _flags(value, f"{flag}.")
        elif field.default is not dataclasses.MISSING:
            yield flag
