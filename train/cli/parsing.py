"""Flags from a dataclass, by tyro, with errors of one line in place of its boxes."""

import contextlib
import dataclasses
import difflib
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import tyro

from osotrio.envs.util import InputError, quote
from osotrio.envs.util.options import Converted

Arguments = TypeVar("Arguments")

Json = Annotated[bool, tyro.conf.arg(help="Print the results as JSON.")]
Quiet = Annotated[bool, tyro.conf.arg(help="Show no progress.")]
Words = tyro.conf.Positional[tuple[str, ...]]
RepeatableWords = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]

_STYLE = (tyro.conf.DisallowNone, tyro.conf.FlagCreatePairsOff)
_OPPONENTS = "--ppo.opponents"  # Of a repeated flag, tyro keeps only the last.
_NO_HINT = tyro.conf.arg(help_behavior_hint="")
_AS_TYPED = tyro.constructors.ConstructorRegistry()


@_AS_TYPED.primitive_rule
def _leave_as_text(
    info: tyro.constructors.PrimitiveTypeInfo,
) -> tyro.constructors.PrimitiveConstructorSpec[Any] | None:
    """Pass numbers and choices on as text, to be checked as Python's and a config file's are."""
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


def shown_as(metavar: str) -> Any:
    """An annotation that names a flag's values in the help."""
    return tyro.conf.arg(metavar=metavar, help_behavior_hint="")


def parse(cls: type[Arguments], command: str, arguments: Sequence[str]) -> Arguments:
    flags = dict(_flags(cls))
    for flag, equals, _ in (word.partition("=") for word in arguments):
        if equals and flags.get(flag) is False:
            raise InputError(f"{flag} takes no value")
    if sum(word.partition("=")[0] == _OPPONENTS for word in arguments) > 1:
        raise InputError(f"give {_OPPONENTS} once, with all its agents, as in greedy greedy self")
    try:
        with contextlib.redirect_stderr(io.StringIO()):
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
        cause = _what_is_missing(cls, flags, arguments)
        raise InputError(f"{cause}; see osotrio {command} --help") from None
    if unknown:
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
            fields.append((field.name, _flag_type(field.type), None))
        elif isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            nested = _without_none_in_help(field.type)
            fields.append((field.name, nested, dataclasses.field(default_factory=nested)))
    return dataclasses.make_dataclass(
        cls.__name__, fields, bases=(cls,), frozen=True, namespace={"__doc__": cls.__doc__}
    )


def _flag_type(hint: Any) -> Any:
    """An optional setting's type on the command line, where no Python object can be given."""
    metadata = (mark for member in get_args(hint) for mark in getattr(member, "__metadata__", ()))
    for mark in metadata:
        if isinstance(mark, Converted):
            words = tuple[str, ...] if mark.metavar.endswith("...]") else str
            return Annotated[words | None, shown_as(mark.metavar)]
    if hint == bool | None:  # A bare switch could not turn off what is on by default.
        return Annotated[str | None, shown_as("{true,false}")]
    return Annotated[hint, _NO_HINT]


def _what_is_missing(cls: Any, takes_value: dict[str, bool], arguments: Sequence[str]) -> str:
    """Why tyro refused. It checks no values, so a flag or a positional has too few or too many."""
    for word, following in itertools.pairwise([*arguments, "--"]):
        if takes_value.get(word.replace("_", "-")) and following.startswith("--"):
            return f"{word} needs a value"
    first = dataclasses.fields(cls)[0]
    if first.default is dataclasses.MISSING:
        return f"give one {first.name.upper()}, before the flags"
    return "these arguments cannot be read"


def _flags(cls: Any, prefix: str = "--") -> Iterator[tuple[str, bool]]:
    """Each flag, and whether it takes a value."""
    for field in dataclasses.fields(cls):
        flag = prefix + field.name.replace("_", "-")
        if dataclasses.is_dataclass(field.type):
            yield from _flags(field.type, f"{flag}.")
        elif field.default is not dataclasses.MISSING:
            yield flag, not isinstance(field.default, bool)
