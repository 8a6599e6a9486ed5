"""How a run ends early, and how to go on."""

import contextlib
import contextvars
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from signal import SIGINT

from osotrio.envs import InputError
from osotrio.util import printable
from osotrio.util.folders import WorkFolder

_PROGRAM = "osotrio"
_IN_SHELL = contextvars.ContextVar("in_shell", default=False)


@contextlib.contextmanager
def hints_for_shell() -> Iterator[None]:
    """Within it, the way to go on is a command, and not a line of Python."""
    token = _IN_SHELL.set(True)
    try:
        yield
    finally:
        _IN_SHELL.reset(token)


def resume_hint(
    folder: Path, ray: str | None = None, command: str = "train", again: Sequence[str] = ()
) -> str:
    """What to type to go on. `again` are a command's first arguments."""
    if not _IN_SHELL.get():
        arguments = f"resume={str(folder.absolute())!r}" + (f", ray={ray!r}" if ray else "")
        call = "run = fit" if command == "train" else f"results = {command}"
        return f"go on with: {call}(TrainConfig({arguments}))"
    program = _PROGRAM if shutil.which(_PROGRAM) else Path(sysconfig.get_path("scripts"), _PROGRAM)
    words = [
        str(program),
        command,
        *again,
        "--resume",
        str(folder),
        *(["--ray", ray] if ray else []),
    ]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"go on with: {join(words)}"


class StoppedError(KeyboardInterrupt):
    """A signal stopped a command, and the message says how to go on."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal

    def _render_traceback_(self) -> list[str]:
        """For IPython: a stop that the user asked for needs no traceback."""
        return [printable(self)]


class TrainingInterrupted(StoppedError):  # noqa: N818
    """Ctrl-C, SIGTERM or a closed terminal stopped training, and a checkpoint was written."""

    def __init__(self, folder: Path, signal: int, ray: str | None = None) -> None:
        super().__init__(f"stopped and saved; {resume_hint(folder, ray)}", signal)
        self.folder = folder


class TrainingDiverged(InputError):  # noqa: N818
    """The network's numbers overflowed. `folder` holds the last checkpoint from before that."""

    folder: Path


@contextlib.contextmanager
def resumable(folder: WorkFolder, hint: Callable[[], str], kept: str) -> Iterator[None]:
    """Say how to go on, if a signal or a failure of the system ends work that has begun."""
    try:
        yield
    except TrainingInterrupted:
        raise
    except KeyboardInterrupt as stop:
        message = f"stopped, and {kept}; {hint()}" if folder.settings.exists() else "interrupted"
        raise StoppedError(message, getattr(stop, "signal", SIGINT)) from None
    except OSError as error:
        if folder.settings.exists():
            error.add_note(f"once that is mended, {hint()}")
        raise
