"""The decorators for compiled code, and a disk cache that notices edits to any source."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, passing an array costs no reference counting, and nothing can allocate.
KERNEL_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINE_OPTIONS: Any = {**KERNEL_OPTIONS, "forceinline": True}

_ENVS_FOLDER = Path(__file__).parents[1]


def kernel(function: Function) -> Function:
    """Compile `function` wherever compiled code calls it. From Python it runs as plain Python."""
    return register_jitable(**KERNEL_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A small kernel on a hot path, where passing its arrays would cost as much as its work."""
    return register_jitable(**INLINE_OPTIONS)(function)


def entry_point(function: Function) -> Function:
    """Compile `function` for calls from Python, and keep the machine code on disk."""
    return _cached(function, nogil=False)


def long_entry_point(function: Function) -> Function:
    """An entry point that works for long enough to let other threads run meanwhile."""
    return _cached(function, nogil=True)


def _cached(function: Function, nogil: bool) -> Function:
    dispatcher: Any = numba.njit(**KERNEL_OPTIONS, nogil=nogil)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in every process.
        dispatcher._cache = _SourceKeyedCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def specialize(function: Function, *examples: Any) -> Function:
    """An entry point's code for arguments just like these, called without checking their types."""
    dispatcher: Any = function
    return cast(Function, dispatcher.compile(tuple(map(numba.typeof, examples))))


class _SourceKeyedCache(FunctionCache):
    """Numba's cache, stamped with every source that the function may call.

    Each signature has an index of its own. In a shared one, processes that compile different
    games at once can give two signatures the same data file.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self._select_index(sig):
            with contextlib.suppress(OSError):
                return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        target_context.refresh()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._select_index(sig):
            with contextlib.suppress(OSError):  # A full disk costs only the next start-up.
                super().save_overload(sig, data)  # type: ignore[no-untyped-call]

    def _select_index(self, signature: Any) -> bool:
        """False for a game defined outside this package, whose sources are not in the stamp."""
        classes = [getattr(argument, "instance_class", None) for argument in signature]
        if any(cls and not cls.__module__.startswith("osotrio.") for cls in classes):
            return False
        variant = _digest(f"{signature} {numba.config.BOUNDSCHECK}".encode())  # type: ignore[attr-defined]
        own_folder = Path(inspect.getfile(self._py_func)).parent
        self._cache_file = IndexDataCacheFile(
            cache_path=self.cache_path,
            filename_base=f"{self._impl.filename_base}-{variant}",
            source_stamp=_stamp(_ENVS_FOLDER) + _stamp(own_folder),
        )
        return True


@functools.cache
def _stamp(folder: Path) -> str:
    return _digest(b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py"))))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
