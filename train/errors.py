"""How a run ends early."""

import shlex
from pathlib import Path


def resume_hint(folder: Path) -> str:
    return f"go on with: osotrio train --resume {shlex.quote(str(folder))}"


class StoppedError(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a command, and the message says how to go on."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


class TrainingInterrupted(StoppedError):  # noqa: N818
    """Ctrl-C or SIGTERM stopped training, and a checkpoint was written."""

    def __init__(self, folder: Path, signal: int) -> None:
        super().__init__(f"stopped and saved; {resume_hint(folder)}", signal)
        self.folder = folder
