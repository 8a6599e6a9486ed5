"""Ctrl-C, SIGTERM and a closed terminal: a command hears them, saves its work and leaves."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

from osotrio.util.interrupts import StoppedError

_HANG_UP = getattr(signal, "SIGHUP", None)


class StopRequest:
    """Notes a signal, so that work can stop where that is safe. A second one raises."""

    def __init__(self) -> None:
        self.signal: int | None = None

    def listening(self) -> contextlib.AbstractContextManager[None]:
        return _handling(self._note)

    def _note(self, number: int) -> None:
        if self.signal is not None:
            raise KeyboardInterrupt
        self.signal = number


def stopping_on_signals() -> contextlib.AbstractContextManager[None]:
    """Within it, a signal raises `StoppedError` at once."""

    def stop(number: int) -> None:
        raise StoppedError("interrupted", number)

    return _handling(stop)


@contextlib.contextmanager
def _handling(handler: Callable[[int], None]) -> Iterator[None]:
    """Pass the stop signals to `handler`. A hang-up comes twice and counts once; `nohup` holds."""
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def hear(number: int, frame: object) -> None:
        if number == _HANG_UP:
            signal.signal(number, signal.SIG_IGN)
            replaced.pop(number, None)
            with open(os.devnull, "w") as nowhere:  # noqa: PTH123
                for descriptor in terminals:  # Writing to a closed terminal would raise.
                    os.dup2(nowhere.fileno(), descriptor)
        handler(number)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:
        numbers.append(_HANG_UP)
    replaced: dict[int, Any] = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                replaced[number] = signal.signal(number, hear)
        yield
    finally:
        for each, callers_handler in list(replaced.items()):
            signal.signal(each, callers_handler)
