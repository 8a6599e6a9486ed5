"""`osotrio solve`."""

import dataclasses
import itertools
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from osotrio.agents import Solution, SolveLimitError, can_force_win, solve
from osotrio.agents.arena.tables import wrapped_moves
from osotrio.agents.search.exact.prover import solver_of
from osotrio.agents.search.exact.solution import DEFAULT_SECONDS
from osotrio.agents.search.exact.solver import RESULTS
from osotrio.envs import Game, InputError, State, make_game
from osotrio.envs.core.parsing import MAX_BYTES
from osotrio.train.cli.parsing import Json, Quiet, RepeatableWords, parse, shown_as
from osotrio.util.files import decode, read_text

_FORMAT_VERSION = 1
_VERDICTS = {True: " can force a win", False: " cannot force a win", None: ": unknown"}


@dataclasses.dataclass(frozen=True)
class SolveArguments:
    """Work out what a position and each move in it are worth under perfect play."""

    game: str | None = None
    """A game spec such as otrio:colors_per_player=2 or oso:rows=4,cols=4. By default otrio."""
    moves: Annotated[RepeatableWords, shown_as("MOVE [MOVE ...]")] = ()
    """The moves so far, a file of them, or - for standard input."""
    board: str | None = None
    """A quoted board with slashes between its rows, a file with one, or -. Moves follow it."""
    first_player: int = 0
    """The seat that began the game."""
    seats: Annotated[RepeatableWords, shown_as("SEAT [SEAT ...]")] = ()
    """Ask whether these can force a win together. With three or four sides, by default all sets."""
    value_only: bool = False
    """Leave out the other moves and the best line, which take longer."""
    seconds: float = DEFAULT_SECONDS
    """Give up after this long."""
    memory_gb: float | None = None
    """The most for the transposition table. By default 2, or half of a smaller machine."""
    json: Json = False
    quiet: Quiet = False


def run(arguments: Sequence[str]) -> None:
    given = parse(SolveArguments, "solve", arguments)
    state, found = _position(given), dict[str, Any]()
    limits: dict[str, Any] = {"seconds": given.seconds, "memory_gb": given.memory_gb}
    coalitions = _coalitions(state.game, given.seats)
    if coalitions and given.value_only:
        raise InputError("--value-only is for the value between two sides, not for coalitions")
    try:
        answers: list[dict[str, Any]] = [
            {"seats": seats, "can_force_win": None} for seats in coalitions
        ]
        for seats, answer in zip(coalitions, answers, strict=True):
            answer["can_force_win"] = can_force_win(state, seats, **limits)
            found["coalitions"] = answers
        if not coalitions:
            _work_out(state, solve(state, **limits), given.value_only, found)
    except SolveLimitError as error:
        if found:
            error.add_note("what is printed is proven")
        if "seconds" in str(error):
            error.add_note("allow more with --seconds and --memory-gb")
        raise
    finally:
        if found:  # What is proven stands, even if the rest was cut short.
            write = _as_json if given.json else _coalitions_as_text if coalitions else _as_text
            print(write(state, found))


def _coalitions(game: Game, typed: Sequence[Sequence[str]]) -> list[list[int]]:
    """One for each flag. Without any, in a game of many sides, all that leave a seat out."""
    if typed:
        words = (" ".join(group).replace(",", " ").split() for group in typed)
        return [sorted({game.check_seat("a seat", word) for word in each}) for each in words]
    seats = range(0 if game.solver else game.num_players)
    return [list(each) for size in seats[1:] for each in itertools.combinations(seats, size)]


def _position(given: SolveArguments) -> State:
    game = make_game("otrio" if given.game is None else given.game)
    if not game.coalition_solver:
        solver_of(game)  # Before a position is read for nothing.
    board = None if given.board is None else _text(given.board)
    moves = "\n".join(_text(" ".join(group)) for group in given.moves)
    try:
        return game.parse_position(moves, board, given.first_player)
    except InputError as error:
        if given.game is None:
            raise InputError(f"{error} (without --game, this is otrio)") from None
        raise


def _text(argument: str) -> str:
    if argument == "-":
        return decode(sys.stdin.buffer.read(2 * MAX_BYTES + 4))
    path = os.path.expanduser(argument)  # noqa: PTH111
    # A row of dots is no folder, and a name with an extension is no board.
    if os.path.isfile(path) or path.lower().endswith(".txt"):  # noqa: PTH113
        return read_text(Path(path), "position file", MAX_BYTES)
    return argument


def _work_out(state: State, solution: Solution, value_only: bool, found: dict[str, Any]) -> None:
    write = state.game.format_move
    found["value"] = solution.value
    found["best_move"] = write(solution.best_action)
    if not value_only:
        found["best_line"] = list(map(write, solution.best_line))
        found["move_values"] = dict.fromkeys(map(write, state.legal_actions()))
        for action in state.legal_actions():
            found["move_values"][write(action)] = solution.action_value(action)


def _as_json(state: State, found: dict[str, Any]) -> str:
    header = {"format_version": _FORMAT_VERSION, "game": state.game.spec}
    return json.dumps({**header, "current_player": state.current_player, **found}, indent=2)


def _as_text(state: State, found: dict[str, Any]) -> str:
    def name(value: float | None) -> str:
        if value is None:
            return "unknown"
        return f"{value:+g}".replace("+0", "0") if state.game.pays_margin else RESULTS[int(value)]

    verdict = (
        f"a final lead of {name(found['value'])}"
        if state.game.pays_margin
        else f"a {name(found['value'])}"
    )
    lines = [str(state), "", f"Perfect play gives player_{state.current_player} {verdict}."]
    rows = {"best move": [found["best_move"]]} if "best_move" in found else {}
    rows |= {"best line": found["best_line"]} if "best_line" in found else {}
    values = found.get("move_values", {})
    for value in sorted(set(values.values()), key=lambda value: (value is None, -(value or 0))):
        rows[name(value)] = [move for move in values if values[move] == value]
    for label, moves in rows.items():
        lines += wrapped_moves(f"{label:<11}", moves)
    return "\n".join(lines)


def _coalitions_as_text(state: State, found: dict[str, Any]) -> str:
    lines = [str(state), ""]
    for each in found["coalitions"]:
        names = " + ".join(f"player_{seat}" for seat in each["seats"])
        lines.append(f"{names}{_VERDICTS[each['can_force_win']]}")
    return "\n".join(lines)
