"""Long waits: a line on standard error, unless something else shows them, and Ctrl-C in them."""

import contextlib
import multiprocessing
import signal
import sys
import threading
from collections.abc import Iterator

from osotrio.util.errors import InputError

PATIENCE_SECONDS = 2.0

_covers: list[object] = []  # One for each open context that speaks for the waits within it.


@contextlib.contextmanager
def unannounced(is_silent: bool = True) -> Iterator[None]:
    _covers.extend([None] * is_silent)
    try:
        yield
    finally:
        if is_silent:
            _covers.pop()


@contextlib.contextmanager
def announced(doing: str, seconds: float = PATIENCE_SECONDS) -> Iterator[None]:
    """Say what is being done, if it lasts so long. Workers leave that to their parent."""
    if _covers or multiprocessing.parent_process():
        yield
        return
    timer = threading.Timer(seconds, _say, [doing])
    timer.start()
    try:
        with unannounced():
            yield
    finally:
        timer.cancel()
        timer.join()


@contextlib.contextmanager
def interrupt_deferred() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends. Cut short in its import, torch stays broken."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    heard: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if heard:
            signal.raise_signal(signal.SIGINT)


@contextlib.contextmanager
def loading_torch(purpose: str) -> Iterator[None]:
    """Around an import that brings torch, which takes seconds and need not be installed."""
    try:
        with announced("loading PyTorch"), interrupt_deferred():
            yield
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise InputError(
            f"{purpose} needs PyTorch, which is not installed: in a clone, pip install ."
        ) from None


def _say(doing: str) -> None:
    with contextlib.suppress(OSError):
        print(f"osotrio: {doing}", file=sys.stderr, flush=True)
