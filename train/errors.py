"""How a run ends early."""

import contextlib
import shlex
import signal
from collections.abc import Iterator
from pathlib import Path


def resume_hint(folder: Path, ray: str | None = None, command: str = "train") -> str:
    flags = ["--resume", str(folder), *(["--ray", ray] if ray else [])]
    return f"go on with: osotrio {command} {shlex.join(flags)}"


class StoppedError(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a command, and the message says how to go on."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


class TrainingInterrupted(StoppedError):  # noqa: N818
    """Ctrl-C or SIGTERM stopped training, and a checkpoint was written."""

    def __init__(self, folder: Path, signal: int, ray: str | None = None) -> None:
        super().__init__(f"stopped and saved; {resume_hint(folder, ray)}", signal)
        self.folder = folder


@contextlib.contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    def stop(number: int, frame: object) -> None:
        raise StoppedError("interrupted", number)

    callers_handler = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, callers_handler)
