"""A user's classes, functions and objects, under names that a file can hold."""

import functools
import importlib
import re
import sys
from pathlib import Path
from typing import Any

from osotrio.util.errors import InputError, describe, quote

PYTHON_PREFIX = "python:"
OBJECT_PREFIX = "object:"  # For what no import could find again.

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]*")  # In a repr. It is another in each process.


def name_of(value: Any) -> str:
    """Text as it is. For an object, `python:module.attribute` if importing that gives it."""
    if isinstance(value, str):
        return value
    module, name = getattr(value, "__module__", ""), getattr(value, "__name__", "")
    if name and getattr(sys.modules.get(module), name, None) is value:
        return f"{PYTHON_PREFIX}{module}.{name}"
    return f"{OBJECT_PREFIX}{_label(value)}"


def _label(target: Any) -> str:
    if isinstance(target, functools.partial):
        keywords = " ".join(f"{key} {quote(value)}" for key, value in target.keywords.items())
        return f"{_label(target.func)}({_ADDRESS.sub('', keywords)})"
    named = getattr(target, "__name__", None) or getattr(target, "name", None)
    return named if isinstance(named, str) else type(target).__name__


def names_code(spec: object) -> bool:
    return isinstance(spec, str) and spec.startswith((PYTHON_PREFIX, OBJECT_PREFIX))


def is_same_code(first: str, second: str) -> bool:
    """Whether two names may mean one thing. A script's own class has a module only in another."""
    homeless = (OBJECT_PREFIX, f"{PYTHON_PREFIX}__main__.")
    if first.startswith(homeless) or second.startswith(homeless):
        names = (_ADDRESS.sub("", name) for name in (first, second))
        ends = {re.sub(r"^object:|^python:[\w.:]*[.:]", "", name) for name in names}
        return len(ends) == 1 and names_code(first) and names_code(second)
    return first == second


def imported(spec: str) -> Any:
    """Import `python:module.attribute`. The current folder is searched too, as by `python -m`."""
    if spec.startswith(OBJECT_PREFIX):
        name = spec.removeprefix(OBJECT_PREFIX)
        raise InputError(
            f"{name} was given as an object, which no file can hold: give it again in Python, "
            "as the same network or opponent setting"
        )
    path = spec.removeprefix(PYTHON_PREFIX)
    module_name, _, attribute = path.strip().replace(":", ".").rpartition(".")
    if attribute == "py" or not all(
        part.isidentifier() for part in (*module_name.split("."), attribute)
    ):
        raise InputError(
            f"write python:module.attribute, as in python:my_file.my_agent, not {quote(path)}"
        )
    if not {"", str(Path.cwd())} & set(sys.path):
        sys.path.insert(0, str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(f"cannot import {module_name}: {describe(error)}") from error
    if hasattr(module, attribute):
        return getattr(module, attribute)
    if module_name == "__main__":
        raise InputError(
            f"{attribute} was defined in another script or notebook: give it again, as an object "
            f"or as python:module.{attribute}"
        )
    raise InputError(
        f"{module_name} ({module.__spec__ and module.__spec__.origin}) has no {attribute}"
    )
