"""A checksum of what a user's agent or network is: its code, its weights and its arguments.

It is the same in any process and under any name, and comments, layout and docstrings do not count.
Pickles would not do, since their bytes vary, and they give an importable function by its name.
"""

import contextlib
import dis
import functools
import hashlib
import importlib.util
import io
import logging
import random
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from osotrio.agents.networks.architecture import is_module
from osotrio.envs import Game
from osotrio.envs.util.references import Reference

LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))

_KNOWN_BY_NAME = {
    *sys.stdlib_module_names,
    *("gymnasium", "numba", "numpy", "osotrio", "sb3_contrib", "stable_baselines3", "torch"),
}
_PLAIN = (type(None), bool, int, float, complex, str)
_PASSING = (random.Random, np.random.Generator, np.random.RandomState, io.IOBase, logging.Logger)
"""Their state is no part of an agent."""


def fingerprint(value: object) -> str:
    digest, waiting = hashlib.sha256(), [value]
    seen: dict[int, tuple[int, object]] = {}  # It keeps each object, whose id then stays its own.
    while waiting:
        each = waiting.pop()
        if isinstance(each, Reference):
            waiting.append(each.target)
        elif type(each) in _PLAIN:
            digest.update(f"{each!r};".encode(errors="backslashreplace"))
        elif isinstance(each, bytes):
            digest.update(hashlib.sha256(each).digest())
        elif id(each) in seen:
            digest.update(f"#{seen[id(each)][0]};".encode())
        else:
            if not isinstance(each, tuple | frozenset):  # Python shares equal ones as it likes.
                seen[id(each)] = len(seen), each
            parts = list(_parts(each))
            digest.update(f"({len(parts)};".encode())
            waiting += parts
    return digest.hexdigest()[:16]


def _parts(value: Any) -> Iterator[object]:
    """What something is made of."""
    torch, sb3 = map(sys.modules.get, ("torch", "stable_baselines3.common.base_class"))
    if isinstance(value, _PASSING) or (torch and isinstance(value, torch.Generator)):
        return
    if type(value) in (list, tuple):
        yield from value
    elif type(value) in (dict, types.MappingProxyType):
        yield from value.items()
    elif isinstance(value, set | frozenset):
        yield from sorted(map(_order_in_set, value))
    elif isinstance(value, np.ndarray | np.generic):
        yield from (str(value.dtype), value.shape)
        yield value.tolist() if value.dtype.hasobject else value.tobytes()
    elif torch and isinstance(value, torch.Tensor):
        if not torch.nn.parameter.is_lazy(value):
            numbers = value.detach().cpu().to_dense()
            yield numbers.double().numpy() if numbers.is_floating_point() else numbers.numpy()
    elif isinstance(value, Game):
        yield value.spec
    elif isinstance(value, types.CodeType):
        yield from _code_parts(value)
    elif isinstance(value, types.FunctionType):
        yield from _function_parts(value)
    elif isinstance(value, type):
        yield from _class_parts(value)
    elif isinstance(value, types.ModuleType):
        yield _library(value.__name__)
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, functools.cached_property):
        yield value.func
    elif isinstance(value, types.MethodType):
        yield from (value.__func__, value.__self__)
    elif is_module(value):
        yield from _module_parts(value)
    elif sb3 and isinstance(value, sb3.BaseAlgorithm):
        yield from (value.policy, getattr(value.get_vec_normalize_env(), "obs_rms", None))
    else:
        yield from _object_parts(value)


def _order_in_set(member: object) -> str:
    """Members that hash by their identity may lead back to the set, and count by their class."""
    is_by_identity = type(member).__hash__ is object.__hash__
    return type(member).__name__ if is_by_identity else fingerprint(member)


def _code_parts(code: types.CodeType) -> Iterator[object]:
    yield code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    yield from ((step.opname, step.argval) for step in dis.get_instructions(code))
    yield from (each for each in code.co_consts if isinstance(each, tuple))  # Keywords of calls.


def _function_parts(function: types.FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It is still empty.
            yield cell.cell_contents
    if library := _library(function.__globals__.get("__name__")):
        yield from (library, function.__qualname__)
        return
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__, vars(function))
    steps = list(_instructions(function.__code__))
    used = dict.fromkeys(step.argval for step in steps if step.opname == "LOAD_GLOBAL")
    values = [function.__globals__[name] for name in used if name in function.__globals__]
    attributes = dict.fromkeys(step.argval for step in steps if step.opcode in dis.hasname)
    for value in values:  # Of a user's module, whatever this function may take from it.
        if isinstance(value, types.ModuleType) and not _library(value.__name__):
            found = (vars(value)[name] for name in attributes if name in vars(value))
            values += [each for each in found if not any(each is other for other in values)]
    yield from values
    yield from (_source_of(step.argval) for step in steps if step.opname == "IMPORT_NAME")


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    for step in dis.get_instructions(code):
        yield from _instructions(step.argval) if isinstance(step.argval, types.CodeType) else [step]


def _class_parts(kind: type) -> Iterator[object]:
    is_findable = getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
    if is_findable and (library := _library(kind.__module__)):
        yield from (library, kind.__qualname__)
        return
    yield kind.__bases__
    for name, member in sorted(vars(kind).items()):
        is_pythons_own = name.startswith(("__", "_abc_")) and not callable(member)
        if not is_pythons_own:
            yield name, member


def _module_parts(module: Any) -> Iterator[object]:
    """A torch module's. In a library's layer, other objects are what its last call left behind."""
    torchs_own = vars(sys.modules["torch"].nn.Module())
    is_users = not _library(type(module).__module__) or type(module).__module__ == "builtins"
    yield from (type(module), list(module.children()))
    yield [*module.parameters(recurse=False), *module.buffers(recurse=False)]
    for name, value in vars(module).items():
        if name not in torchs_own and (is_users or isinstance(value, (*_PLAIN, tuple))):
            yield name, value
        elif name in torchs_own and "forward" in name and isinstance(value, Mapping):
            yield list(value.values())  # Hooks.


def _object_parts(value: Any) -> Iterator[object]:
    if type(value).__module__.startswith("osotrio.") and hasattr(value, "contents"):
        yield value.contents()
    elif hasattr(type(value), "__get__") and hasattr(value, "__wrapped__"):  # As `lru_cache` makes.
        yield value.__wrapped__
    else:
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # Such as a lock or a connection.
            reduced = type(value), getattr(value, "__dict__", None)
        for part in [reduced] if isinstance(reduced, str) else reduced:
            yield list(part) if isinstance(part, Iterator) else part


def _library(module: str | None) -> object:
    """What stands for the code of an installed module, or None for a user's own."""
    package = (module or "").partition(".")[0]
    source = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    if package in _KNOWN_BY_NAME:
        return package
    is_installed = source.startswith(LIBRARY_FOLDERS) and package != "__main__"
    return (package, _source_of(module or "")) if is_installed else None


def _source_of(module: str) -> bytes | None:
    """The text of a module whose code is not followed."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        if module.partition(".")[0] not in _KNOWN_BY_NAME:
            spec = importlib.util.find_spec(module)
            return Path(spec.origin).read_bytes() if spec and spec.origin else None
    return None
