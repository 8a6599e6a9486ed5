"""`exploit`: how badly an agent can be beaten, and the game that shows it."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.arena.best_response import BestResponse
from osotrio.agents.arena.records import GameRecord
from osotrio.agents.arena.scouting import Contest
from osotrio.agents.arena.tables import Tabular, plain_table, wrapped_moves
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.factory import Player, make_agent
from osotrio.envs import Game
from osotrio.envs.core.registry import as_game
from osotrio.util import Seconds, Seed, checked, printable
from osotrio.util.progress import progress

DEFAULT_SECONDS = 60.0

RESPONDER = "best response"
_CHANCE = "It uses chance, so a game that is not exact can happen, but cannot be forced."
ASSUMED = "It does not set `deterministic`, but is taken to be: its answers never varied."
_UNFINISHED = "A figure that is not exact is no guarantee: the true worst case may be worse."
_UNSETTLED = "Another seat takes longer to settle: see osotrio eval --exploit."
_OUTNUMBERED = "The others together can beat any agent here, so its NashConv says more."


@dataclasses.dataclass(frozen=True, repr=False)
class WorstCase(Tabular):
    """The worst game that was found for an agent in one seat."""

    game: str
    """The game's spec."""
    agent: str
    """The agent's name."""
    seat: int
    """The agent's seat."""
    value: float
    """The lowest of the seat's returns that was found. If not exact, the truth may be lower."""
    game_value: float | None
    """What a perfect player would be held to, if a quarter of the time was enough to find it."""
    is_exact: bool
    """Whether the others can always hold the agent to `value`, and never to less."""
    uses_chance: bool | None
    """None for an agent that did not say, and whose answers never varied."""
    positions: int
    """Those in which the agent was asked for a move."""
    record: GameRecord
    """A game that ends with `value`."""

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"record": json.loads(self.record.to_line())}

    def as_table(self) -> Group:
        return Group(*worst_case_section([self], is_for_all_seats=False)[:-1])


def exploit(
    agent: Player,
    game: Game | str | None = None,
    seat: int = 0,
    seconds: float = DEFAULT_SECONDS,
    *,
    seed: int = 0,
    on_progress: Callable[[float], None] | None = None,
    quiet: bool = False,
) -> WorstCase:
    """Search for the best response to an agent, by all the other sides playing together.

    Args:
        agent: Anything that `make_agent` takes.
        game: A game or its spec. By default a trained agent's own.
        seat: The agent's.
        seconds: It then stops with the worst game found, though never before one game has ended,
            nor within a move. Loading and compiling its opponents is not counted.
        seed: Fixes the order of the search, and an agent that is given as a spec.
        on_progress: Is told the share of the time that is spent.
        quiet: Whether to show no progress.
    """
    seconds, seed = checked("seconds", seconds, Seconds), checked("seed", seed, Seed)
    with progress(f"looking for the worst case in seat {seat}", quiet, also=on_progress) as task:
        agent = make_agent(agent, game, seed)
        game = agent.game if game is None else as_game(game)
        seat = game.check_seat("seat", seat)
        return worst_case(agent, game, seat, seconds, seed, task.update)


def worst_case(
    agent: Agent,
    game: Game,
    seat: int,
    seconds: float,
    seed: int,
    on_progress: Callable[[float], None] | None = None,
    is_brief: bool = False,
) -> WorstCase:
    """A brief search loads no other agent, and counts its work in place of the clock."""
    search = BestResponse(agent, game, Contest.against(game, seat), seconds, seed, is_brief)
    search.run(on_progress or (lambda share: None))
    assert search.end is not None
    names = [str(agent.name) if side == game.sides[seat] else RESPONDER for side in game.sides]
    margin = search.game_value
    is_shared_loss = margin == -1 and not game.pays_margin
    return WorstCase(
        game=game.spec,
        agent=str(agent.name),
        seat=seat,
        value=search.end.returns()[seat],
        game_value=game.loss_value if is_shared_loss else None if margin is None else float(margin),
        is_exact=search.is_exact,
        uses_chance=search.uses_chance or (False if agent.deterministic else None),
        positions=search.positions,
        record=GameRecord.of(search.end, names),
    )


def first_seats(game: Game) -> list[int]:
    """One seat of each side."""
    return [game.sides.index(side) for side in dict.fromkeys(game.sides)]


def worst_case_section(
    cases: Sequence[WorstCase], is_for_all_seats: bool = True
) -> list[Text | Table]:
    """One table for an agent's seats."""
    table, lines = plain_table(), []
    for column in ("seat", "worst return", "with perfect play", "exact", "positions"):
        table.add_column(column, justify="right")
    for case in cases:
        bound = "" if case.is_exact else "at most "
        values = bound + _as_return(case.value), _as_return(case.game_value)
        table.add_row(
            str(case.seat), *values, "yes" if case.is_exact else "no", f"{case.positions:,}"
        )
        lines += wrapped_moves(f"seat {case.seat}: ", case.record.moves)
    game = as_game(cases[0].game)
    open_cases = [case for case in cases if not case.is_exact]
    notes = {
        _CHANCE: any(case.uses_chance for case in open_cases),
        ASSUMED: any(case.is_exact and case.uses_chance is None for case in cases),
        _UNFINISHED: any(game.pays_margin or case.value >= 0 for case in open_cases),
        _UNSETTLED: is_for_all_seats and len(cases) < game.num_sides,
        _OUTNUMBERED: game.num_sides > 2,
    }
    lines += [note for note, applies in notes.items() if applies]
    title = printable(f"The worst case for {cases[0].agent} in {cases[0].game}")
    return [Text(title, "bold"), table, *map(Text, lines), Text()]


def _as_return(value: float | None) -> str:
    return "unknown" if value is None else f"{round(value, 2):+g}" if value else "0"
