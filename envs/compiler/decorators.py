"""Decorators that compile with Numba: kernels for compiled callers, entry points for Python."""

import contextlib
import gc
import pkgutil
import time
from collections import defaultdict
from typing import Any, cast

import numba
from numba.core.compiler import Compiler

from osotrio.envs.compiler.cache import keep_on_disk
from osotrio.envs.compiler.instructions import Function, with_plain_builtins
from osotrio.envs.compiler.interpreted import interpreted
from osotrio.envs.compiler.linking import EntryLibrary, register_kernel
from osotrio.util.progress import PATIENCE_SECONDS, progress

# Without Numba's runtime, passing an array costs no reference counting, and nothing can allocate.
_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_IS_INTERPRETED: bool = numba.config.DISABLE_JIT  # type: ignore[attr-defined]

_COMPILING = "compiling for this machine; the next start will be quick"
_QUIET_SECONDS = PATIENCE_SECONDS / 2  # The user has waited for the imports already.
_LEAST_SECONDS = 0.2  # A line for less would only flicker.
_SECONDS_BY_GAME: defaultdict[type | None, float] = defaultdict(float)


class _Pipeline(Compiler):
    """Compiles an entry point, and tells the user once a game's compiling adds up to a wait."""

    def compile_extra(self, function: Any) -> Any:
        game = next((getattr(kind, "instance_class", None) for kind in self.state.args), None)
        began, before, was_collecting = time.monotonic(), _SECONDS_BY_GAME[game], gc.isenabled()
        self.state.library = EntryLibrary(self.state.targetctx.codegen())
        gc.disable()  # With torch loaded, its passes would take a tenth of the time.
        try:
            with progress(_COMPILING, game is None, max(_QUIET_SECONDS - before, _LEAST_SECONDS)):
                return super().compile_extra(with_plain_builtins(function))  # type: ignore[no-untyped-call]
        finally:
            _SECONDS_BY_GAME[game] = before + time.monotonic() - began
            if was_collecting:
                gc.enable()


def kernel(function: Function) -> Function:
    """Compile `function` wherever compiled code calls it. From Python it runs as plain Python."""
    register_kernel(function, is_inlined=False)
    return function


def inlined(function: Function) -> Function:
    """A small kernel on a hot path, where passing its arrays would cost as much as its work."""
    register_kernel(function, is_inlined=True)
    return function


def entry_point(function: Function) -> Function:
    """Compile `function` for calls from Python, and keep the machine code on disk."""
    return _cached(function, nogil=False)


def long_entry_point(function: Function) -> Function:
    """An entry point that works for long enough to let other threads run meanwhile."""
    return _cached(function, nogil=True)


def _cached(function: Function, nogil: bool) -> Function:
    if _IS_INTERPRETED:
        return cast(Function, interpreted(function))
    dispatcher = numba.njit(**_OPTIONS, nogil=nogil, pipeline_class=_Pipeline)(function)
    keep_on_disk(dispatcher)
    return cast(Function, dispatcher)


def specialize(function: Function, *examples: Any) -> Function:
    """An entry point's code for arguments just like these, called without checking their types."""
    if _IS_INTERPRETED:
        return function
    dispatcher: Any = function
    return cast(Function, dispatcher.compile(tuple(map(numba.typeof, examples))))


def compile_ahead(name: str, game: object, *examples: Any) -> None:
    """Begin to compile an entry point, `module:name`, on another core, unless it is cached.

    Its first call waits for that, and compiles as usual if the other process has failed. The game
    goes along, since unpickling it registers its kernels.
    """
    dispatcher, signature = pkgutil.resolve_name(name), tuple(map(numba.typeof, examples))
    if not _IS_INTERPRETED and signature not in dispatcher.overloads:
        with contextlib.suppress(OSError):
            dispatcher._cache.fill_elsewhere(name, signature, game)


def unchecked(function: Function) -> Function:
    """Specialize an entry point once for each class of its first argument, such as the rules."""
    by_game: dict[type, Function] = {}

    def call(*arguments: Any) -> Any:
        code = by_game.get(type(arguments[0]))
        if code is None:
            code = by_game[type(arguments[0])] = specialize(function, *arguments)
        return code(*arguments)

    return cast(Function, call)
