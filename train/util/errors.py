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
from typing import Any

from osotrio.envs import InputError
from osotrio.util.folders import WorkFolder
from osotrio.util.interrupts import StoppedError

_PROGRAM = "osotrio"
_IN_SHELL = contextvars.ContextVar("in_shell", default=False)

UNFINISHED: dict[Path, tuple[Callable[..., Any], Any]] = {}
"""By folder, the calls of this process that ended early, each with its `TrainConfig`."""


@contextlib.contextmanager
def remembered(folder: Path, call: Callable[..., Any], config: Any) -> Iterator[None]:
    """Keep a call for `resume` unless it succeeds. No folder can keep its objects."""
    UNFINISHED[key := folder.resolve()] = call, config
    yield
    del UNFINISHED[key]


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
        arguments = repr(str(folder.absolute())) + (f", ray={ray!r}" if ray else "")
        name = "run" if command == "train" else "results"
        return f"go on with: from osotrio.train.api import resume; {name} = resume({arguments})"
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


class TrainingInterrupted(StoppedError):  # noqa: N818
    """A `KeyboardInterrupt`: its `signal` stopped training, and its `folder` has a checkpoint."""

    def __init__(self, folder: Path, signal: int, ray: str | None = None) -> None:
        super().__init__(f"stopped and saved; {resume_hint(folder, ray)}", signal)
        self.folder = folder


class TrainingDiverged(InputError):  # noqa: N818
    """An `InputError`: the network overflowed. Its `folder` has the last good checkpoint."""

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
