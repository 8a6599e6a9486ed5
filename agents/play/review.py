"""A recorded game move by move, with its mistakes. Each is a fact, and none an agent's guess."""

import contextlib
import functools
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from osotrio.agents.arena.records import GameRecord, RecordFile
from osotrio.agents.search.exact.book import BookSolver
from osotrio.agents.search.exact.solver import RESULTS
from osotrio.envs import InputError, State
from osotrio.envs.core.controls import controls_for
from osotrio.envs.core.game import after
from osotrio.util import Range, Seconds, SolveLimitError, checked, printable, quote
from osotrio.util.progress import progress

BLUNDER, SLIP = "??", "?"
DEFAULT_SECONDS = 5.0


class Step(NamedTuple):
    seat: int
    move: str
    mark: str = ""
    comment: str = ""


class Review:
    def __init__(self, record: GameRecord, seconds: float = DEFAULT_SECONDS) -> None:
        """The solver works back from the end for `seconds`."""
        self.record, final = record, record.final_state()
        self.game = game = final.game
        actions = list(map(game.parse_move, record.moves))
        moves = map(game.format_move, actions)
        self.positions = list(itertools.accumulate(actions, after, initial=record.first_state()))
        self._results = self._solve_backwards(checked("seconds", seconds, Seconds))
        self.steps = [
            Step(before.current_player, move, *self._judge(number, before.current_player))
            for number, (before, move) in enumerate(zip(self.positions, moves, strict=False))
        ]
        self.positions[-1] = final  # With any forfeit.

    @property
    def solved_from(self) -> int | None:
        """The number of the first move that the solver judged, counting from 1."""
        return min(self._results) + 1 if len(self._results) > 1 else None

    @property
    def coverage(self) -> str:
        proven = f"a move marked {BLUNDER} changes the result under perfect play"
        tactical = f"a move marked {SLIP} misses or gives away a win or a point at once"
        if self.solved_from is None:
            return f"The solver judged no move, but {tactical}."
        if self.solved_from == 1:
            return f"The solver judged every move: {proven}."
        return f"From move {self.solved_from}, {proven}. Before that, {tactical}."

    def caption(self, number: int) -> str:
        """The caption of the position after so many moves."""
        if not number:
            return "the start"
        seat, move, mark, comment = self.steps[number - 1]
        return f"{number}. player_{seat} {move}{mark} {comment}".rstrip()

    def seating(self) -> list[str]:
        """A line for each seat that the record names."""
        names = {f"player_{seat}": name for seat, name in enumerate(self.record.agents)}
        return [f"{seat}: {printable(name)}" for seat, name in names.items() if name != seat]

    def _solve_backwards(self, seconds: float) -> dict[int, int]:
        """Seat 0's result, by the number of moves played."""
        results: dict[int, int] = {}
        if self.game.solver:
            solver = BookSolver(self.game, seconds=seconds)
            with contextlib.suppress(SolveLimitError), progress("looking for mistakes"):
                for number in reversed(range(len(self.positions))):
                    results[number] = solver.value(self.positions[number], 0)
        return results

    def _judge(self, number: int, seat: int) -> tuple[str, str]:
        if number not in self._results:
            slip = _slip(self.positions[number], self.positions[number + 1])
            return SLIP if slip else "", slip
        sign = 1 if self.game.sides[seat] == self.game.sides[0] else -1
        before, now = (sign * self._results[index] for index in (number, number + 1))
        if now == before:
            return "", ""
        return BLUNDER, f"turned a {RESULTS[before]} into a {RESULTS[now]}"


def pick_record(source: object, number: int | None = None) -> GameRecord:
    """One game of some records, states, file or tournament folder. By default the last."""
    records: Sequence[Any]
    if isinstance(source, str | os.PathLike):
        path = checked("the file", source, Path).expanduser()
        records = RecordFile(path / "games.jsonl" if path.is_dir() else path)
    else:
        records = list(source) if isinstance(source, list | tuple) else [source]
    if not records:
        raise InputError(f"{source} holds no games")
    chosen: int = checked("number", number, Annotated[int, Range(1, len(records))] | None) or 0
    game = records[chosen - 1]
    if not isinstance(game, GameRecord | State):
        raise InputError(f"give a GameRecord, a State or a file of records, not {quote(game)}")
    return game if isinstance(game, GameRecord) else GameRecord.of(game)


def _slip(before: State, now: State) -> str:
    sides, mover = before.game.sides, before.current_player
    if _gain(before, now):
        return ""
    if missed := _on_offer(before):
        return f"missed a {missed}"

    def concedes(state: State) -> str:
        return _on_offer(state) if sides[state.current_player] != sides[mover] else ""

    others = map(functools.partial(after, before), before.legal_actions())
    given = concedes(now)
    return f"gave away a {given}" if given and not all(map(concedes, others)) else ""


def _on_offer(state: State) -> str:
    gains = (_gain(state, after(state, action)) for action in state.legal_actions())
    return next(filter(None, gains), "")


def _gain(before: State, now: State) -> str:
    """What the move gained at once, if anything. Merely ending a won game is no win."""
    mover = before.current_player
    end_turn = controls_for(now.game).end_turn
    may_claim = end_turn is not None and now.action_mask()[end_turn]
    if may_claim or now.scores()[mover] > before.scores()[mover]:
        return "point"
    return "win" if mover in now.winners() and not any(now.scores()) else ""
