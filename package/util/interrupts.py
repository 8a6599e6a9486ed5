"""Ctrl-C: how work that it stops says so, and how work that it would break is kept from it."""

import contextlib
import signal
import threading
from collections.abc import Iterator

from osotrio.util.errors import InputError, printable
from osotrio.util.progress import progress

_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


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
    """Hold back Ctrl-C, and any other stop signal that would raise, until the block ends.

    Cut short in its import, torch stays broken. In `threading` or `concurrent.futures` a lock can
    stay held, and then joining the other thread takes for ever.
    """
    heard: list[int] = []
    handlers = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                if callable(handler := signal.getsignal(number)):
                    handlers[number] = handler
                    signal.signal(number, lambda each, _: heard.append(each))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if heard:
            signal.raise_signal(heard[0])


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
