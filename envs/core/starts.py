"""Positions that a user gives for games to begin from."""

from collections.abc import Iterable
from typing import Annotated

from osotrio.envs.core.game import Game, State
from osotrio.envs.util import InputError, Range, checked, quote


def checked_start(game: Game, name: str, state: object) -> State:
    """A copy of an unfinished position, as one of `game`. Only the rewards may differ."""
    if not isinstance(state, State):
        raise InputError(f"{name} must be a State, as from game.parse_position, not {quote(state)}")
    if state.game.rules_spec != game.rules_spec:
        raise InputError(f"{name} is a position of {state.game.spec}, not of {game.spec}")
    if state.is_over:
        raise InputError(f"no game can begin from {name}: that game is over")
    start = state.clone()
    start.calls = game.calls
    return start


def checked_starts(game: Game, name: str, states: object, first_player: object = 0) -> list[State]:
    """Copies of one or more positions. They say who moves, so `first_player` may not."""
    if first_player not in (0, "0"):
        raise InputError(f"give {name} or first_player, not both: a position says who is to move")
    listed = [states] if isinstance(states, State) else states
    if isinstance(listed, str) or not isinstance(listed, Iterable):
        raise InputError(f"{name} must be a list of States, not {quote(states)}")
    starts = [checked_start(game, f"{name}[{at}]", state) for at, state in enumerate(listed)]
    if not starts:
        raise InputError(f"{name} is empty: give at least one position, or leave it out")
    return starts


def start_option(game: Game, options: object) -> State | None:
    """The position in `reset`'s options, if any. Other keys are for wrappers, and are let pass."""
    if options is None:
        return None
    if not hasattr(options, "get"):
        raise InputError(f'options must be a dict such as {{"state": state}}, not {quote(options)}')
    state = options.get("state")
    return None if state is None else checked_start(game, 'options["state"]', state)


def opening_length(game: Game, moves: object) -> int:
    return int(checked("opening_moves", moves, Annotated[int, Range(0, game.max_moves - 1)]))
