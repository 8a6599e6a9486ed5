"""Positions that a user gives for games to begin from."""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any

from osotrio.envs.core.game import Game, State
from osotrio.util import InputError, Range, checked, limited, quote

Start = State | Mapping[str, Any]
"""A position, or the arguments of `Game.parse_position`, which JSON can hold."""

MOST_POSITIONS = 1_000_000

_TYPED = {"moves", "board", "first_player"}
_NOT_FOR_RESET = {
    *("starts", "openings", "opening_moves", "opponent", "seat", "seed", "reset_mask", *_TYPED),
    *("illegal", "move_seconds", "clock", "derived_planes", "render_mode", "max_episode_steps"),
}


def checked_start(game: Game, name: str, state: object) -> State:
    """A copy of an unfinished position, as one of `game`. Only the rewards may differ."""
    if isinstance(state, Mapping) and state.keys() <= _TYPED:
        try:
            state = game.parse_position(**state)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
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
    given = [states] if isinstance(states, State | Mapping) else states
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be a list of States, not {quote(states)}")
    listed = limited(name, given, MOST_POSITIONS)
    if not listed:
        raise InputError(f"{name} is empty: give at least one position, or leave it out")
    return [checked_start(game, f"{name}[{at}]", state) for at, state in enumerate(listed)]


def as_typed(state: State) -> dict[str, Any] | None:
    """The arguments of `parse_position` that give a position, unless its board hides some of it."""
    if state.moves is not None:
        moves = ", ".join(map(state.game.format_move, state.moves))
        return {"moves": moves, "first_player": state.first_player}
    with contextlib.suppress(InputError):
        if state.game.parse_position(board=str(state)).key() == state.key():
            return {"board": str(state)}
    return None


def state_option(game: Game, options: object, also_taken: Collection[str] = ()) -> Any:
    """What `reset`'s options hold under "state".

    Other keys pass, as wrappers and PettingZoo's tests need, unless they are plainly meant for us.
    """
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise InputError(f'options must be a dict such as {{"state": state}}, not {quote(options)}')
    for key in options.keys() - {"state", *also_taken}:
        value = options[key]
        if (
            key in _NOT_FOR_RESET
            or key in vars(game.options)
            or difflib.get_close_matches(str(key).lower(), ["states", "starts"], cutoff=0.9)
            or isinstance(value[0] if isinstance(value, list | tuple) and value else value, State)
        ):
            raise InputError(
                f'reset has no option {quote(key)}: give one position as {{"state": state}}, '
                "and starts or any other setting when you make the environment"
            )
    return options.get("state")


def checked_option(game: Game, state: object) -> State | None:
    return None if state is None else checked_start(game, 'options["state"]', state)


def start_option(game: Game, options: object) -> State | None:
    """The position in `reset`'s options, if any."""
    return checked_option(game, state_option(game, options))


def opening_length(game: Game, moves: object) -> int:
    return int(checked("opening_moves", moves, Annotated[int, Range(0, game.max_moves - 1)]))
