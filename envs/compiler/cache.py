"""The disk cache of compiled code.

Numba's own cache notices no edit outside a function's file, and its index and data files can get
out of step. Here an entry is one file, which begins with a checksum of its code and of the sources
that the code came from.
"""

import atexit
import contextlib
import functools
import hashlib
import multiprocessing
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.runtime.nrt import rtsys

from osotrio.util.files import write_atomically
from osotrio.util.machine import cores

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"from osotrio\.([\w.]+) import (\([^)]*\)|.*)")
_SWITCHES = ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_HELP = """
import os, pickle, pkgutil, sys
name, signature, _ = pickle.loads(bytes.fromhex(sys.argv[1]))
pkgutil.resolve_name(name).compile(signature)
os._exit(0)
"""
_HELPERS: dict[str, subprocess.Popen[bytes]] = {}  # By the file that each is making.


def _edition(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


# Once a source is edited, nothing tells whether this process imported the old text or the new.
_EDITIONS_AT_IMPORT = {
    Path(folder, name): _edition(Path(folder, name))
    for package in ("envs", "agents", "train")
    for folder, _, names in os.walk(_ROOT / package)
    for name in names
    if name.endswith(".py") and ".ipynb_checkpoints" not in folder
}


def cache_folder() -> Path:
    """This installation's cache. It is outside the package, where files would outlive it."""
    chosen = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    home = Path(chosen) if chosen else platformdirs.user_cache_path("osotrio", appauthor=False)
    return home / _short_digest(_ROOT)


def read_cached(name: str, stamp: bytes) -> bytes | None:
    """What was cached under this name and stamp, unless it is missing or damaged."""
    with contextlib.suppress(OSError):
        stored = (cache_folder() / name).read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == hashlib.sha256(stamp + content).digest():
            return content
    return None


def write_cached(name: str, stamp: bytes, content: bytes) -> None:
    with contextlib.suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        stored = hashlib.sha256(stamp + content).digest() + content
        write_atomically(cache_folder() / name, stored, has_lock=False)


def keep_on_disk(dispatcher: Any) -> None:
    """Give a Numba function this cache."""
    dispatcher._cache = _FunctionCache(dispatcher.py_func, dispatcher.targetctx)


class _FunctionCache:
    """What Numba asks of a cache. Any fault of the disk or of a file costs only a compilation."""

    def __init__(self, function: Callable[..., Any], context: Any) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = Path(function.__code__.co_filename)
        self._context = context

    @property
    def cache_path(self) -> Path:
        return cache_folder()

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Numba's cache loads its whole compiler here, for 0.3 s.
        if helper := _HELPERS.pop(self._file_name(signature), None):
            helper.wait()
        with contextlib.suppress(OSError):
            stamp = self._stamp(signature)
            if stamp and (code := read_cached(self._file_name(signature), stamp)):
                return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            if (stamp := self._stamp(signature)) and not compiled.library.has_dynamic_globals:
                write_cached(self._file_name(signature), stamp, serialize.dumps(compiled._reduce()))

    def fill_elsewhere(self, name: str, signature: Any, game: object) -> None:
        """Let another process compile what is missing. `name` is how it finds the entry point."""
        file_name, stamp = self._file_name(signature), self._stamp(signature)
        is_due = stamp and file_name not in _HELPERS and not read_cached(file_name, stamp)
        if is_due and not multiprocessing.parent_process() and cores() > 1:
            task = pickle.dumps((name, signature, game)).hex()
            quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            ours = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
            helper = subprocess.Popen([sys.executable, "-P", "-c", _HELP, task], env=ours, **quiet)
            _HELPERS[file_name] = helper
            atexit.register(helper.wait)
            atexit.register(helper.kill)  # The last goes first.

    def flush(self) -> None:
        """Numba calls this to recompile. An entry is replaced when it is found stale."""

    def _file_name(self, signature: Any) -> str:
        """Each game, processor and version has its own file, so they can share a folder."""
        switches = [getattr(numba.config, name) for name in _SWITCHES]
        versions = (sys.implementation.cache_tag, numba.__version__)
        variant = (str(signature), self._context.codegen().magic_tuple(), versions, switches)
        return f"{self._name}-{_short_digest(variant)}.nbc"

    def _stamp(self, signature: Any) -> bytes | None:
        """None for a game from outside the package, and once any of the sources is edited."""
        classes = [getattr(argument, "instance_class", None) for argument in signature]
        is_foreign = any(cls and not cls.__module__.startswith("osotrio.") for cls in classes)
        if is_foreign or self._source not in _EDITIONS_AT_IMPORT:
            return None
        sources, stamp = _sources_of(self._source)
        is_unedited = all(_edition(path) == _EDITIONS_AT_IMPORT[path] for path in sources)
        return stamp if is_unedited else None


@functools.cache
def _sources_of(source: Path) -> tuple[list[Path], bytes]:
    """The games' files and all that `source` imports, directly or not, with their checksum."""
    waiting = [source, *(p for p in _EDITIONS_AT_IMPORT if p.is_relative_to(_ROOT / "envs"))]
    contents: dict[Path, bytes] = {}
    while waiting:
        if (path := waiting.pop()) in _EDITIONS_AT_IMPORT and path not in contents:
            contents[path], imported = _read(path)
            waiting += imported
    paths = sorted(contents)
    return paths, hashlib.sha256(b"".join(map(contents.__getitem__, paths))).digest()


@functools.cache
def _read(source: Path) -> tuple[bytes, list[Path]]:
    """A file's checksum, and the files that each of its imports could mean."""
    content, imported = source.read_bytes(), []
    if not source.is_relative_to(_ROOT / "envs"):
        for module, names in _IMPORT.findall(content.decode(errors="replace")):
            folder = _ROOT.joinpath(*module.split("."))
            imported.append(folder.with_suffix(".py"))
            imported += [folder / f"{name}.py" for name in ["__init__", *re.findall(r"\w+", names)]]
    return hashlib.sha256(content).digest(), imported


def _short_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
