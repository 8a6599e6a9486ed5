"""`osotrio play`."""

import contextlib
import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from osotrio.agents.arena.records import check_appendable
from osotrio.agents.play.interactive import InteractiveGame, against, game_for
from osotrio.envs import Game, InputError
from osotrio.train.cli.parsing import Words, parse, shown_as
from osotrio.train.cli.terminal import Terminal
from osotrio.util.progress import progress


@dataclasses.dataclass(frozen=True)
class PlayArguments:
    """Play against an agent, with hints and undo."""

    players: Annotated[Words, shown_as("PLAYER ...")] = ()
    """Your opponent, or person or an agent for each seat. By default the strongest that we have."""
    game: str | None = None
    """A game spec. By default a trained agent's own, or otrio."""
    seat: int | None = None
    """Yours, against one kind of opponent. By default 0."""
    first_player: int = 0
    """The seat that begins."""
    seed: int | None = None
    """Fixes the agents' choices."""
    save: Path | None = None
    """Add each game to this file of records, also one that you leave unfinished."""


def run(arguments: Sequence[str]) -> None:
    given = parse(PlayArguments, "play", arguments)
    if given.save:
        check_appendable(given.save)  # Before the game is played.
    with progress("getting ready"):
        game = game_for(given.players, given.game)
        seating = _seating(given, game)
        session = InteractiveGame(game, seating, given.first_player, given.seed, in_background=True)
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (it gives `input` a history and editing keys)
    Terminal(session, given.save).run()


def _seating(given: PlayArguments, game: Game) -> list[str]:
    if len(given.players) > 1:
        if given.seat is not None:
            raise InputError("give --seat with one opponent, or a player for each seat without it")
        return list(given.players)
    return against(game, next(iter(given.players), None), given.seat or 0)
