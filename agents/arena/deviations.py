"""`nash_conv`: what each seat can gain by deviating alone, when one agent holds all the seats."""

import dataclasses
import json
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rich.console import Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.arena.best_response import BestResponse
from osotrio.agents.arena.loop import Arena
from osotrio.agents.arena.records import GameRecord
from osotrio.agents.arena.scouting import Contest
from osotrio.agents.arena.statistics import Estimate, mean
from osotrio.agents.arena.tables import Tabular, as_plain, plain_table, wrapped_moves
from osotrio.agents.arena.worst_case import ASSUMED, DEFAULT_SECONDS, RESPONDER
from osotrio.agents.networks.shipped import PRETRAINED, has_pretrained
from osotrio.agents.players.agent import Agent, built_in
from osotrio.agents.players.factory import Player, make_agent
from osotrio.agents.players.trained import PolicyAgent
from osotrio.envs import Game
from osotrio.envs.core.registry import as_game
from osotrio.util import Seconds, Seed, checked, printable
from osotrio.util.progress import progress

OnProgress = Callable[[float], None]

_TRIAL_GAMES = 8  # To see whether an agent that has not said so uses chance.
_FIRST_LOOK = 0.2  # Of a seat's time. Most are settled by then, and the others share the rest.
_NO_TIME = 1e-9
_CHOOSING_SHARE = 0.4  # Of the time, to pick each seat's deviator.
_DEVIATOR_SIMULATIONS = 64
_MOST_AT_ONCE = 256
_MOST_GAMES = 10_000  # For one figure.


@dataclasses.dataclass(frozen=True, repr=False)
class NashConv(Tabular):
    """What each seat can gain by deviating alone, with one agent in all of them."""

    game: str
    """The game's spec."""
    agent: str
    """The agent's name."""
    returns: tuple[float, ...]
    """What each seat gets with the agent in all of them."""
    gains: tuple[float, ...]
    """How much more each seat alone was found to get by playing otherwise."""
    is_exact: bool
    """Whether no seat can gain more. If not, the gains are lower bounds."""
    records: tuple[GameRecord, ...]
    """For each seat, a game that shows its gain. With chance, it is the deviator's best."""
    uses_chance: bool | None
    """None for an agent that did not say, and whose answers never varied."""
    interval: Estimate | None = None
    """With chance, `value` with its 95% interval."""
    games: int = 0
    """With chance, the games behind each of the means."""

    @property
    def value(self) -> float:
        """The sum of the gains, which is 0 at a Nash equilibrium."""
        return sum(self.gains)

    def to_dict(self) -> dict[str, Any]:
        records = [json.loads(record.to_line()) for record in self.records]
        fields = as_plain(dataclasses.replace(self, records=()))
        return {"value": self.value, **fields, "records": records}

    def as_table(self) -> Group:
        return Group(*self.section()[:-1])

    def section(self) -> list[Text | Table]:
        table, bound = plain_table(), "" if self.is_exact else "at least "
        for column in ("seat", "return in self-play", "gain by deviating", "deviator"):
            table.add_column(column, justify="right")
        lines = []
        for seat, record in enumerate(self.records):
            figures = (f"{each[seat]:+z.2f}" for each in (self.returns, self.gains))
            deviator = printable(record.agents[seat]) if self.gains[seat] else "none found"
            table.add_row(str(seat), *figures, Text(deviator))
            if self.gains[seat] and not self.uses_chance:
                lines += wrapped_moves(f"seat {seat}: ", record.moves)
        if self.interval:
            bound, (_, low, high) = "a lower bound of ", self.interval
            lines += [
                f"The bound's 95% interval is {low:.2f} to {high:.2f}.",
                f"The agent uses chance, so the figures are means. Games for each: {self.games:,}",
            ]
        elif not self.is_exact:
            lines.append("The search was cut short, so a seat may be able to gain more.")
        lines += [ASSUMED] if self.uses_chance is None else []
        title = printable(f"NashConv of {self.agent} in {self.game}: {bound}{self.value:.2f}")
        return [Text(title, "bold"), table, *map(Text, lines), Text()]


def nash_conv(
    agent: Player,
    game: Game | str | None = None,
    seconds: float = DEFAULT_SECONDS,
    *,
    seed: int = 0,
    on_progress: OnProgress | None = None,
    quiet: bool = False,
) -> NashConv:
    """Measure NashConv (Lanctot et al., 2017): the sum of what seats gain by deviating alone.

    A deterministic agent gets each seat's best response. A seat is settled when a win is found or
    every line has been tried.

    An agent that uses chance gets a lower bound. For 40% of the time, `pretrained:simulations=64`,
    minimax, greedy and the agent's own network without chance try each seat. The best of them then
    plays new games there, beside as many of self-play. A seat in which it does worse gains 0.

    Args:
        agent: Anything that `make_agent` takes.
        game: A game or its spec. By default a trained agent's own.
        seconds: For all the seats together.
        seed: Fixes the order of the search, and an agent that is given as a spec.
        on_progress: Is told the share of the time that is spent.
        quiet: Whether to show no progress.
    """
    seconds, seed = checked("seconds", seconds, Seconds), checked("seed", seed, Seed)
    with progress("looking for each seat's best response", quiet, also=on_progress) as task:
        agent = make_agent(agent, game, seed)
        game = agent.game if game is None else as_game(game)
        arguments = agent, game, seconds, seed, task.update
        return (not built_in(agent).uses_chance and searched(*arguments)) or _sampled(*arguments)


def searched(
    agent: Agent,
    game: Game,
    seconds: float,
    seed: int,
    on_progress: OnProgress = lambda share: None,
    is_brief: bool = False,
) -> NashConv | None:
    """By each seat's best response, or None if the agent turns out to use chance."""
    seats = game.num_players
    usual, *others = _play(game, [agent] * seats, 1 if agent.deterministic else _TRIAL_GAMES)
    if any(other.moves != usual.moves for other in others):
        return None
    ends, spent = [usual.final_state()] * seats, 0.0
    returns, unsettled = tuple(ends[0].returns()), list(range(seats))
    for part in (_FIRST_LOOK, 1):
        for place, seat in enumerate(due := unsettled.copy()):
            allowed = max(part * (seconds - spent) / (len(due) - place), _NO_TIME)
            contest = Contest.deviating(game, seat)
            search = BestResponse(agent, game, contest, allowed, seed + (part == 1), is_brief)
            search.consider(ends[seat])
            search.run(lambda share: on_progress((spent + share * allowed) / seconds))  # noqa: B023
            if search.uses_chance:
                return None
            ends[seat], spent = search.end or ends[seat], spent + allowed * search.share_spent()
            if search.is_exact:
                unsettled.remove(seat)
    records = [
        GameRecord.of(
            end, [RESPONDER if each == seat else str(agent.name) for each in range(seats)]
        )
        for seat, end in enumerate(ends)
    ]
    gains = tuple(_own(record, seat) - returns[seat] for seat, record in enumerate(records))
    uses_chance = False if agent.deterministic else None
    return NashConv(
        game.spec, str(agent.name), returns, gains, not unsettled, (*records,), uses_chance
    )


def _sampled(agent: Agent, game: Game, seconds: float, seed: int, report: OnProgress) -> NashConv:
    """Pick a deviator for each seat, and measure it in other games than those that picked it."""
    seats, candidates = range(game.num_players), _deviators(agent, game, seed)
    began = time.monotonic()

    def tables(seat: int, deviators: Sequence[Agent]) -> list[list[Agent]]:
        return [[each if other == seat else agent for other in seats] for each in deviators]

    def play(seatings: list[list[Agent]], until: float) -> list[list[GameRecord]]:
        """The same number of games in each, in rounds that grow while they are quick."""
        records: list[list[GameRecord]] = [[] for _ in seatings]
        count, start = 1, time.monotonic()
        while count > 0:
            for played, seating in zip(records, seatings, strict=True):
                played += _play(game, seating, count)
                report(min((time.monotonic() - began) / seconds, 1))
            done, now = len(records[0]), time.monotonic()
            fitting = int(done * (began + until * seconds - now) / (now - start + 1e-9))
            count = min(done, fitting, _MOST_AT_ONCE, _MOST_GAMES - done)
        return records

    chosen = []
    for seat in seats:
        seatings = tables(seat, candidates)
        tried = play(seatings, _CHOOSING_SHARE * (seat + 1) / len(seats))
        chosen.append(seatings[np.argmax([sum(_own(r, seat) for r in each) for each in tried])])
    usual, *deviated = play([[agent for _ in seats], *chosen], until=1)
    returns = np.array([record.returns for record in usual])
    samples = np.array([[_own(record, seat) for record in deviated[seat]] for seat in seats])
    differences = samples - returns.T
    is_better = differences.mean(axis=1) > 0  # Else the seat keeps to the agent, and gains 0.
    reach = len(seats) * max(np.abs(samples).max(), np.abs(returns).max(), 1)
    value, low, high = mean(differences[is_better].sum(axis=0), -reach, reach)
    return NashConv(
        game=game.spec,
        agent=str(agent.name),
        returns=tuple(returns.mean(axis=0).tolist()),
        gains=tuple(differences.mean(axis=1).clip(0).tolist()),
        is_exact=False,
        records=tuple(deviated[seat][samples[seat].argmax()] for seat in seats),
        uses_chance=True,
        interval=Estimate(value, max(low, 0.0), high),
        games=len(usual),
    )


def _deviators(agent: Agent, game: Game, seed: int) -> list[Agent]:
    specs = [f"{PRETRAINED}:simulations={_DEVIATOR_SIMULATIONS}"] if has_pretrained(game) else []
    model = built_in(agent).model
    own = [PolicyAgent(model, "its network's best move")] if model else []
    return [*(make_agent(spec, game, seed + 1) for spec in (*specs, "minimax", "greedy")), *own]


def _play(game: Game, seating: Sequence[Agent], count: int) -> list[GameRecord]:
    starts = [game.new_state()] * count
    return Arena().play(starts, seating, [str(each.name) for each in seating])


def _own(record: GameRecord, seat: int) -> float:
    assert record.returns is not None
    return record.returns[seat]
