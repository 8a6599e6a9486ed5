"""Flags from a dataclass, by tyro."""

import contextlib
import dataclasses
import io
import sys
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import tyro

from osotrio.train.trainer.config import in_words
from osotrio.train.util.settings import RECIPES
from osotrio.util import InputError, printable
from osotrio.util.options import Converted

Arguments = TypeVar("Arguments")

Json = Annotated[bool, tyro.conf.arg(help="Print the results as JSON.")]
Quiet = Annotated[bool, tyro.conf.arg(help="Show no progress.")]
Words = tyro.conf.Positional[tuple[str, ...]]
RepeatableWords = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]

_STYLE = (tyro.conf.DisallowNone, tyro.conf.FlagCreatePairsOff)
# Of a repeated flag, tyro keeps only the last.
_LISTS = ("--ppo.opponents", "--ppo.opponent-weights")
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
    """The arguments. For a mistake, tyro says what it is and exits."""
    for flag in _LISTS:
        if sum(word.partition("=")[0].replace("_", "-") == flag for word in arguments) > 1:
            raise InputError(f"give {flag} once, with all its values after it")
    said, prog = io.StringIO(), f"osotrio {command}"
    try:
        with contextlib.redirect_stderr(said):
            return tyro.cli(
                _as_flags(cls), prog=prog, args=arguments, config=_STYLE, registry=_AS_TYPED
            )
    finally:
        for line in said.getvalue().splitlines():  # It repeats the user's text, control codes too.
            print(printable(line), file=sys.stderr)


def _as_flags(cls: type[Arguments], prefix: str = "") -> type[Arguments]:
    """A subclass in which what may be left out shows its real default in the help, not None."""
    fields: list[Any] = []
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        if field.default is None:
            fields.append((field.name, _flag_type(field, prefix + field.name), None))
        elif isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            nested = _as_flags(field.type, f"{field.name}.")
            fields.append((field.name, nested, dataclasses.field(default_factory=nested)))
    return dataclasses.make_dataclass(
        cls.__name__, fields, bases=(cls,), frozen=True, namespace={"__doc__": cls.__doc__}
    )


def _flag_type(field: dataclasses.Field[Any], name: str) -> Any:
    """Its type on the command line, where no Python object can be given."""
    kind: Any = field.type
    metavar, hint = None, ""
    if "default" in field.metadata:
        others = (f"; {each[name]} in {spec}" for spec, each in RECIPES.items() if name in each)
        hint = f"(default: {in_words(field.metadata['default'])}{''.join(others)})"
    if kind is bool:  # As a bare flag it could not be turned off.
        kind, metavar = str, "{true,false}"
    for member in (kind, *get_args(kind)):
        for mark in getattr(member, "__metadata__", ()):
            if isinstance(mark, Converted):
                metavar = mark.metavar
                kind = tuple[str, ...] if metavar.endswith("...]") else str
    return Annotated[kind | None, tyro.conf.arg(metavar=metavar, help_behavior_hint=hint)]
