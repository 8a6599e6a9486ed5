"""What a Ray worker runs first. It is sent whole, so it works where osotrio is missing or differs.

It imports the standard library alone, and unpickles nothing before it has compared the packages.
"""

import contextlib
import hashlib
import importlib.metadata
import importlib.util
import pickle
import socket
from pathlib import Path
from typing import Any

_PACKAGES = ("osotrio.util", "osotrio.envs", "osotrio.agents", "osotrio.train")
_SUFFIXES = (".py", ".toml", ".txt", ".safetensors")

Answer = tuple[str, Any]
"""What is wrong with the worker, or else nothing and the result."""


def installed() -> str:
    """The version, with a checksum of the files, since two commits can share a version."""
    digest, version = hashlib.sha256(), "without a version"
    for package in _PACKAGES:
        try:
            spec = importlib.util.find_spec(package)
        except ImportError:
            spec = None
        if spec is None or not spec.submodule_search_locations:
            return "no osotrio"
        folder = Path(next(iter(spec.submodule_search_locations)))
        for path in sorted(folder.rglob("*")):
            if path.suffix in _SUFFIXES and "/." not in f"/{path.relative_to(folder).as_posix()}":
                digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        version = importlib.metadata.version("osotrio")
    return f"osotrio {version} (files {digest.hexdigest()[:8]})"


def mismatch(expected: str) -> str:
    if (found := installed()) == expected:
        return ""
    return (
        f"the Ray worker on {socket.gethostname()} has {found}, and this machine has {expected}: "
        "install the same on every node, and restart Ray there"
    )


def call(expected: str, *pickled: bytes) -> Answer:
    """The first is a function, and the rest are its arguments."""
    return _call(mismatch(expected), pickled)


class Host:
    """An actor. Its functions get a dict to keep things in."""

    def __init__(self, expected: str) -> None:
        self._mismatch = mismatch(expected)
        self._kept: dict[str, Any] = {}

    def call(self, *pickled: bytes) -> Answer:
        return _call(self._mismatch, pickled, self._kept)


def _call(problem: str, pickled: tuple[bytes, ...], *first: Any) -> Answer:
    if problem:
        return problem, None
    try:
        function, *arguments = map(pickle.loads, pickled)
    except (ImportError, AttributeError) as error:
        return f"the Ray worker on {socket.gethostname()} lacks code that it needs: {error}", None
    return "", function(*first, *arguments)
