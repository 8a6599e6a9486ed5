"""How a run ends early, and how to go on."""

import contextlib
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from signal import SIGINT

from osotrio.envs import InputError
from osotrio.envs.util.folders import WorkFolder


def resume_hint(
    folder: Path, ray: str | None = None, command: str = "train", again: Sequence[str] = ()
) -> str:
    """The command that goes on, quoted for this system's shell. `again` are its first arguments."""
    words = [*again, "--resume", str(folder), *(["--ray", ray] if ray else [])]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"go on with: osotrio {command} {join(words)}"


class StoppedError(KeyboardInterrupt):
    """A signal stopped a command, and the message says how to go on."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


class TrainingInterrupted(StoppedError):  # noqa: N818
    """Ctrl-C, SIGTERM or a closed terminal stopped training, and a checkpoint was written."""

    def __init__(self, folder: Path, signal: int, ray: str | None = None) -> None:
        super().__init__(f"stopped and saved; {resume_hint(folder, ray)}", signal)
        self.folder = folder


class TrainingDiverged(InputError):  # noqa: N818
    """The network's numbers overflowed. `folder` holds the last checkpoint from before that."""

    folder: Path


@contextlib.contextmanager
def resumable(folder: WorkFolder, hint: str, kept: str) -> Iterator[None]:
    """Say how to go on, if a signal or a failure of the system ends work that has begun."""
    try:
        yield
    except KeyboardInterrupt as stop:
        message = f"stopped, and {kept}; {hint}" if folder.settings.exists() else "interrupted"
        raise StoppedError(message, getattr(stop, "signal", SIGINT)) from None
    except OSError as error:
        error.add_note(f"once that is mended, {hint}")
        raise
