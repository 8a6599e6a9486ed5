"""A checksum of what a user's agent or network is: its code, its weights and its arguments.

It is the same in any process and under any name, and comments, layout and docstrings do not count.
Pickles would not do, since their bytes vary, and they give an importable function by its name.
"""

import contextlib
import dis
import functools
import hashlib
import importlib.util
import inspect
import io
import logging
import random
import sys
import sysconfig
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from osotrio.agents.networks.architecture import is_module
from osotrio.envs import Game

LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))

_KNOWN_BY_NAME = {
    *sys.stdlib_module_names,
    *("gymnasium", "numba", "numpy", "osotrio", "sb3_contrib", "stable_baselines3", "torch"),
}
_PLAIN = (type(None), bool, int, float, complex, str)


def fingerprint(value: object) -> str:
    digest = hashlib.sha256()
    for _, token in walk(value, parts_of):
        digest.update(hashlib.sha256(token).digest())
    return digest.hexdigest()[:16]


def walk(value: object, split: Callable[[Any], Iterable[object]]) -> Iterator[tuple[Any, bytes]]:
    """Everything within a value, with bytes that stand for it but not for its parts."""
    waiting = [value]
    seen: dict[int, tuple[int, object]] = {}  # It keeps each object, whose id then stays its own.
    while waiting:
        each = waiting.pop()
        if type(each) in _PLAIN:
            yield each, repr(each).encode(errors="backslashreplace")
        elif isinstance(each, bytes):
            yield each, each
        elif id(each) in seen:
            yield None, b"#%d" % seen[id(each)][0]
        else:
            if not isinstance(each, tuple | frozenset):  # Python shares equal ones as it likes.
                seen[id(each)] = len(seen), each
            parts = list(split(each))
            yield each, b"(%d" % len(parts)
            waiting += parts


def is_generator(value: object) -> bool:
    kinds = random.Random, np.random.Generator, np.random.RandomState
    torch = sys.modules.get("torch")
    return isinstance(value, (*kinds, torch.Generator) if torch else kinds)


def parts_of(value: Any) -> Iterator[object]:
    """What something is made of. The state of a generator, a file or a log is no part of it."""
    torch, sb3 = map(sys.modules.get, ("torch", "stable_baselines3.common.base_class"))
    if is_generator(value) or isinstance(value, io.IOBase | logging.Logger):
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
            numbers = (
                (value.dequantize() if value.is_quantized else value).detach().cpu().to_dense()
            )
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
        members = (each for each in vars(value).items() if not each[0].startswith("__"))
        yield _library(value.__name__) or [
            each for each in members if not inspect.ismodule(each[1])
        ]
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
    for value in values:  # Of a user's module, only what this function may take from it.
        is_users = isinstance(value, types.ModuleType) and not _library(value.__name__)
        found = [vars(value)[name] for name in attributes if is_users and name in vars(value)]
        values += [each for each in found if not any(each is other for other in values)]
        if not found:
            yield value
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME" and isinstance(level.argval, int):
            module, package = (
                "." * level.argval + step.argval,
                function.__globals__.get("__package__"),
            )
            within = (f"{module}{'.' * bool(step.argval)}{name}" for name in names.argval or ())
            yield [_source_of(each, package) for each in (module, *within)]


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
    torch = sys.modules["torch"]
    module = getattr(module, "_orig_mod", module)  # Of `torch.compile`.
    torchs_own, children = vars(torch.nn.Module()), list(module.named_children())
    yield from (type(module), children, getattr(module, "training", False))
    yield [*module.parameters(recurse=False), *module.buffers(recurse=False)]
    if isinstance(module, torch.jit.ScriptModule):
        with contextlib.suppress(AttributeError, RuntimeError):  # It may have no `forward`.
            code, constants = module.code_with_constants
            yield code, constants.const_mapping
        return
    if not children and not any(True for _ in module.parameters()):
        yield dict(module.state_dict())  # Quantized weights are no parameters.
    is_users = not _library(type(module).__module__) or type(module).__module__ == "builtins"
    for name, value in vars(module).items():
        is_setting = isinstance(value, (*_PLAIN, tuple)) or inspect.isroutine(value)
        if name not in torchs_own and (is_users or is_setting):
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


def _source_of(module: str, package: str | None = None) -> bytes | None:
    """The text of a module whose code is not followed."""
    with contextlib.suppress(ImportError, AttributeError, ValueError, OSError):
        if module.partition(".")[0] not in _KNOWN_BY_NAME:
            spec = importlib.util.find_spec(module, package)
            return Path(spec.origin).read_bytes() if spec and spec.origin else None
    return None
