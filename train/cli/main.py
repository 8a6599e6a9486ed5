"""Picks the command, and turns whatever goes wrong into a message and an exit status."""

import contextlib
import importlib
import io
import signal
import sys
from collections.abc import Sequence

from osotrio import __version__

COMMANDS = {
    "train": "train an agent by self-play, and evaluate it",
    "eval": "play an agent against opponents from every seat, or grade it",
    "sweep": "train several seeds or a grid of settings, and compare them",
    "tournament": "play a round robin, and rate the agents",
    "solve": "work out a position's value under perfect play",
    "play": "play against an agent",
    "replay": "go over a recorded game, or make a GIF of it",
    "compile": "compile everything now, for an image or a cluster",
}
_FAILED = 1
_BAD_INPUT = 2
_PAST_LIMIT = 3
_KILLED_BY = 128  # Plus the signal's number, as shells report it.


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a letter of some name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(sys.argv[1:] if arguments is None else list(arguments))
    except KeyboardInterrupt as stop:  # Our `StoppedError` brings its own message and signal.
        number = getattr(stop, "signal", signal.SIGINT)
        return _leave(str(stop) or "interrupted", _KILLED_BY + number)


def _run(arguments: list[str]) -> int:
    name, *rest = arguments or ["--help"]
    if name in ("-h", "--help"):
        listed = "\n".join(f"  {command:<12}{summary}" for command, summary in COMMANDS.items())
        print(f"usage: osotrio COMMAND [--help] ...\n\n{listed}")
        return 0
    if "--version" in arguments[:2]:
        print(f"osotrio {__version__}")
        return 0

    # Imported here, so that Ctrl-C during the slow imports is caught too.
    from osotrio.train.util.errors import hints_for_shell
    from osotrio.util import InputError, SolveLimitError, printable, quote
    from osotrio.util.progress import quietly

    try:
        if name not in COMMANDS:
            choices = ", ".join(COMMANDS)
            raise InputError(f"there is no command {quote(name)}; the commands are {choices}")
        with quietly("--quiet" in rest), hints_for_shell():
            importlib.import_module(f"osotrio.train.cli.{name}_command").run(rest)
    except SystemExit as stop:  # From tyro, which has given the help or named the mistake.
        if stop.code != _BAD_INPUT:
            raise
        return _BAD_INPUT
    except InputError as error:
        return _leave(f"error: {printable(error)}", _BAD_INPUT)
    except SolveLimitError as error:
        return _leave("; ".join([str(error), *getattr(error, "__notes__", [])]), _PAST_LIMIT)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        sys.stdout = None
        return _FAILED
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        message = "; ".join([str(cause), *getattr(error, "__notes__", [])])
        return _leave(f"error: {printable(message)}", _FAILED)
    return 0


def _leave(message: str, status: int) -> int:
    with contextlib.suppress(OSError):  # The terminal may be closed.
        print(f"osotrio: {message}", file=sys.stderr)
    return status
