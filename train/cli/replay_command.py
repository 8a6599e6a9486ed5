"""`osotrio replay`."""

import dataclasses
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import tyro
from rich.console import Console
from rich.text import Text

from osotrio.agents.play.animation import to_gif
from osotrio.agents.play.review import DEFAULT_SECONDS, Review, pick_record
from osotrio.train.cli.board_text import marked_board
from osotrio.train.cli.parsing import Quiet, parse
from osotrio.train.cli.terminal import ask
from osotrio.util import InputError, printable
from osotrio.util.files import require_writable, save_file
from osotrio.util.progress import say

_FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class ReplayArguments:
    """Go over a recorded game, with its mistakes marked."""

    file: tyro.conf.Positional[Path]
    """A file of game records, or a tournament's folder."""
    number: int | None = None
    """Which game of the file, from 1. By default the last."""
    step: bool = False
    """Show the board after each move, and wait for Enter."""
    gif: Path | None = None
    """Also write the game to this GIF."""
    seconds: float = DEFAULT_SECONDS
    """For the solver, which works back from the end."""
    json: bool = False
    """Print the moves and their marks as JSON."""
    quiet: Quiet = False


def run(arguments: Sequence[str]) -> None:
    given = parse(ReplayArguments, "replay", arguments)
    if given.step and given.json:
        raise InputError("give --step or --json, not both")
    record = pick_record(given.file, given.number)
    gif = given.gif and given.gif.expanduser()
    if gif and gif.suffix.lower() != ".gif":
        raise InputError(f"--gif must name a .gif file, not {gif}")
    if gif:
        require_writable(gif)
    review = Review(record, given.seconds)
    if given.json:
        print(_as_json(review))
    else:
        _show(review, given.step)
    if gif:
        gif.parent.mkdir(parents=True, exist_ok=True)
        save_file(gif, to_gif(review))
        say(f"The animation is in {gif}")


def _show(review: Review, is_stepwise: bool) -> None:
    console, positions = Console(highlight=False, soft_wrap=True), review.positions
    console.print(Text("\n".join([review.game.spec, *review.seating(), ""])))
    for number, step in enumerate(review.steps, start=1):
        console.print(Text(review.caption(number), "bold" if step.mark else ""))
        if is_stepwise and number < len(review.steps):
            console.print(marked_board(positions[number], positions[number - 1]))
            is_stepwise = _wants_more()
    console.print("", marked_board(positions[-1]), sep="\n")
    if review.record.forfeit and review.record.forfeit.reason:
        console.print(Text(f"The reason: {printable(review.record.forfeit.reason)}"))
    console.print(Text(review.coverage, "dim"))


def _wants_more() -> bool:
    try:
        return ask("Enter for the next move, or q for the rest").lower() != "q"
    except EOFError:
        return not sys.stdin.isatty()  # Without a terminal, every board is printed.


def _as_json(review: Review) -> str:
    content = {
        "format_version": _FORMAT_VERSION,
        "record": json.loads(review.record.to_line()),
        "solved_from": review.solved_from,
        "moves": [step._asdict() for step in review.steps],
    }
    return json.dumps(content, indent=2)
