"""Ctrl-C: how work that it stops says so, and how an import is kept from it."""

import contextlib
import signal
import threading
from collections.abc import Iterator

from osotrio.util.errors import InputError, printable
from osotrio.util.progress import progress


class StoppedError(KeyboardInterrupt):
    """A signal stopped some work, and the message says what is saved and how to go on."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal

    def _render_traceback_(self) -> list[str]:
        """For IPython: a stop that the user asked for needs no traceback."""
        return [printable(self)]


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
        with progress("loading PyTorch"), interrupt_deferred():
            yield
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise InputError(
            f"{purpose} needs PyTorch, which is not installed: in a clone, pip install ."
        ) from None
