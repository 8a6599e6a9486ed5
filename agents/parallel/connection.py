"""Starts Ray on this machine or joins a cluster, and fails quickly where Ray would keep trying."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import urllib.parse
from collections.abc import Iterator
from typing import Any
from unittest import mock

import ray

from osotrio.util import InputError, quote

LOCAL = "local"

_AUTO = "auto"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_KNOCK_SECONDS = 5
_JOIN_SECONDS = 15
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": "ERROR"}
_TRIAL = """
import sys, ray
try:
    ray.init(sys.argv[1], logging_level="ERROR")
except Exception as error:
    print(error)
    sys.exit(1)
"""


@contextlib.contextmanager
def connected(address: str, cpus: int) -> Iterator[None]:
    """Start a Ray with `cpus`, or join one. The caller's own connection is used, and left open."""
    address = address.strip()
    address = address.lower() if address.lower() in (LOCAL, _AUTO) else address
    if ray.is_initialized():
        if address not in (_AUTO, ray.get_runtime_context().gcs_address):
            raise InputError('this process has already called ray.init: give ray="auto" to use it')
        yield
        return
    host = None if address in (LOCAL, _AUTO) else _knock(address)
    is_private = address == LOCAL or host in _LOOPBACK
    with _own_signals(), on_loopback() if is_private else contextlib.nullcontext():
        if address == LOCAL:
            ray.init(LOCAL, num_cpus=cpus, num_gpus=0, include_dashboard=False, **_QUIET)
        else:
            _try_joining(address)
            ray.init(address, **_QUIET)
    try:
        yield
    finally:
        ray.shutdown()


@contextlib.contextmanager
def on_loopback() -> Iterator[None]:
    """Any Ray that is started here binds to 127.0.0.1, and contacts no other address.

    Even with the dashboard and usage reports off, Ray starts an API server that asks for the
    cloud's metadata. No setting prevents that, so the server is not started.
    """
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        mock.patch.dict(os.environ, settings),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.services.start_api_server", return_value=(None, None)),
    ):
        yield


@contextlib.contextmanager
def _own_signals() -> Iterator[None]:
    """Take SIGTERM back from Ray, which would exit without our checkpoint."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _knock(address: str) -> str:
    """The host, once something has answered at its port."""
    try:
        parts = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port) or parts.scheme not in ("", "ray"):
        raise InputError(
            f"ray must be local, auto, HOST:PORT or ray://HOST:PORT, not {quote(address)}"
        )
    try:
        socket.create_connection((host, port), _KNOCK_SECONDS).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot reach Ray at {address}: {cause}") from None
    return host


def _try_joining(address: str) -> None:
    """Join in a trial process, since `ray.init` can wait for minutes and cannot be broken off."""
    try:
        command = [sys.executable, "-P", "-c", _TRIAL, address]
        trial = subprocess.run(command, capture_output=True, text=True, timeout=_JOIN_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(
            f"cannot join Ray at {address} within {_JOIN_SECONDS} s: it must be the head's "
            "address, and this machine one of the cluster's nodes"
        ) from None
    if trial.returncode:
        cause = trial.stdout.strip() or trial.stderr.strip().rpartition("\n")[-1]
        raise InputError(f"cannot join Ray at {address}: {' '.join(cause.split())}")
