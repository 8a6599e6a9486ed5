"""An agent's options as the arguments of a user's class or function."""

import ast
import contextlib
import inspect
from collections.abc import Iterable
from typing import Any

from osotrio.util import checked, quote
from osotrio.util.errors import UnknownOptionError

_OURS = ("batched", "derived_planes")
_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}
_WORDS = {"true": True, "false": False, "none": None}


class Written(str):
    """An option's value as a spec gave it, before anyone knew its type."""


def can_take(function: Any, count: int) -> bool:
    """Whether it can be called with so many arguments. Compiled ones may not tell, and pass."""
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:
        pass
    return True


def named_parameters(function: Any, after: int = 0) -> dict[str, inspect.Parameter]:
    """Those that can be given by keyword, beyond the first few."""
    listed = _parameters(function)[after:]
    by_keyword = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {each.name: each for each in listed if each.kind in by_keyword}


def take_arguments(function: Any, options: dict[str, Any], after: int = 0) -> dict[str, Any]:
    """Remove from `options` those that the function takes, and return them in their types."""
    named = named_parameters(function, after)
    named = {name.lower(): each for name, each in named.items()} | named
    takes_any = any(each.kind == each.VAR_KEYWORD for each in _parameters(function))
    taken = {}
    for key in list(options):
        if key in named:
            taken[named[key].name] = _typed(options.pop(key), named[key])
        elif takes_any and key not in _OURS:
            taken[key] = _typed(options.pop(key), None)
    return taken


def refuse_leftovers(
    name: str,
    options: dict[str, Any],
    function: Any = None,
    after: int = 0,
    ours: Iterable[str] = (),
) -> None:
    for key in options:
        own = [each for each in named_parameters(function, after) if each not in ("game", "name")]
        known = ", ".join([*own, *ours])
        choices = f"its options are {known}" if known else "it takes none"
        raise UnknownOptionError(f"{name} has no option {quote(key)}; {choices}")


def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _typed(value: Any, parameter: inspect.Parameter | None) -> Any:
    """Written text in the parameter's type, or else as the number or truth that it spells."""
    if not isinstance(value, Written):
        return value
    text = str(value)
    if parameter is not None:
        kind = _TYPES.get(getattr(parameter.annotation, "__name__", str(parameter.annotation)))
        if kind is None and isinstance(parameter.default, bool | str):
            kind = type(parameter.default)
        if kind is not None:
            return checked(parameter.name, text, kind)
    with contextlib.suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    return text
