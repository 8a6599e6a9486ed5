"""Print the shipped agents' tables in docs/results.md: their grades, ladders and worst cases.

    python benchmarks/shipped.py [--parts grades first_seat worst_cases ladders] [--games otrio oso]

Stop it at any time: it goes on from the results under runs/strength.
"""

import dataclasses
import json
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import torch
import tyro
from timing import print_table
from trained import ALONE, FULL, kept, match

from osotrio.agents import exploit, grade, make_agent
from osotrio.agents.arena.grading import grade_on
from osotrio.agents.arena.loop import Arena
from osotrio.agents.arena.rungs import RUNGS
from osotrio.agents.search.exact.positions import SolvedPosition
from osotrio.agents.search.openings import random_opening
from osotrio.envs import make_game

DATA = Path(__file__).parents[1] / "tests" / "data"
SOLVED_ELSEWHERE = ("otrio:colors_per_player=2", "oso")
GAMES = {ALONE: 400, FULL: 100}
FEWER_GAMES = {"oso:diagonals=true": 2}  # There, minimax takes seconds a game.
LONG_SEARCHES = (("otrio:colors_per_player=2", FULL, 0), ("oso", FULL, 0), ("oso", FULL, 1))
TITLES = dict(
    zip(
        RUNGS,
        ("`otrio`", "three players", "four players", "two colours", "`oso`", "diagonals"),
        strict=True,
    )
)
HARD = (*SOLVED_ELSEWHERE, "oso:diagonals=true")
SECOND_PLAYERS = ("spoiler", "mirror", f"{ALONE},temperature=0.5", "pretrained-v2:temperature=0.1")
FIRST_SEAT_GAMES = 100
Part = Literal["grades", "first_seat", "worst_cases", "ladders"]
GRADED = (
    FULL,
    "pretrained:solver=false",
    ALONE,
    "pretrained-v1:simulations=0",
    "mcts",
    "minimax",
    "greedy",
    "random",
)


@dataclasses.dataclass(frozen=True)
class Arguments:
    parts: tuple[Part, ...] = get_args(Part)
    games: tuple[str, ...] = tuple(RUNGS)


@kept
def graded(game: str, agent: str) -> Any:
    return grade(agent, game).to_dict()


@kept
def graded_elsewhere(game: str, agent: str) -> float:
    """The blunder rate in the positions that a separate implementation solved."""
    made, positions = make_agent(agent, game, seed=0), []
    for line in (DATA / f"{made.game.name}-solved.jsonl").read_text().splitlines():
        vector, state = json.loads(line), made.game.new_state()
        for action in vector["actions"]:
            state.apply(action)
        values = vector["values"].items()
        results = {int(move): int(np.sign(vector.get("lead", 0) + each)) for move, each in values}
        positions.append(SolvedPosition(state, results))
    return grade_on(made, positions).total.blunder_rate.value


@kept
def exploited(game: str, agent: str, seat: int) -> Any:
    seconds = 600 if (game, agent, seat) in LONG_SEARCHES else 60
    return exploit(agent, game, seat, seconds=seconds).to_dict()


@kept
def moved_first(opponent: str, opening_moves: int) -> list[int]:
    """The full OSO agent's wins, draws and losses. `evaluate` would also play the other seat."""
    game, rng = make_game("oso"), np.random.default_rng(0)
    starts = [random_opening(game.new_state(), opening_moves, rng) for _ in range(FIRST_SEAT_GAMES)]
    names = FULL, opponent
    records = Arena().play(starts, [make_agent(name, game, seed=0) for name in names], names)
    returns = [record.returns for record in records]
    return [returns.count((result, -result)) for result in (1, 0, -1)]


def _by_seat(found: Any) -> list[str]:
    scores = (f"{seat['score']['value']:.2f}" for seat in found["seats"])
    return [*scores, f"{found['total']['losses']} of {found['total']['games']}"]


def grades(games: tuple[str, ...]) -> None:
    def rate(game: str, agent: str, part: str) -> str:
        if part == "separate":
            return f"{100 * graded_elsewhere(game, agent):.0f}"
        return f"{100 * graded(game, agent)[part]['blunder_rate']['value']:.1f}"

    usual = {TITLES[game]: (game, "total") for game in games}
    others = {
        f"{TITLES[game]}, {part}": (game, part)
        for part, having in (("hard", HARD), ("separate", SOLVED_ELSEWHERE))
        for game in having
        if game in games
    }
    for columns in (usual, others):
        rows = [
            [f"`{agent}`", *(rate(game, agent, part) for game, part in columns.values())]
            for agent in GRADED
        ]
        print_table(["agent", *columns], rows)


def ladders(games: tuple[str, ...]) -> None:
    columns = [
        f"{who}, {what}" for who in ("full", "alone") for what in ("first", "second", "lost")
    ]
    for game in (each for each in HARD if each in games):
        rows = []
        for rung in reversed(RUNGS[game]):
            counts = ((agent, GAMES[agent] // FEWER_GAMES.get(game, 1)) for agent in (FULL, ALONE))
            full, alone = (match(game, agent, rung, count, 2) for agent, count in counts)
            rows.append([f"`{rung}`", *_by_seat(full), *_by_seat(alone)])
        print_table([TITLES[game], *columns], rows)


def first_seat(games: tuple[str, ...]) -> None:
    rows = [
        [f"`{name}`", *(" / ".join(map(str, moved_first(name, moves))) for moves in (0, 1))]
        for name in SECOND_PLAYERS
        if "oso" in games
    ]
    print_table(["won / drawn / lost against", "from the empty grid", "after a random move"], rows)


def worst_cases(games: tuple[str, ...]) -> None:
    def cell(found: Any) -> str:
        value = f"{found['value']:+.2g}" if found["value"] else "0"
        return value if found["is_exact"] else f"at most {value}"

    rows = []
    for game in (each for each in games if make_game(each).num_players == 2):
        for seat in range(2):
            found = [exploited(game, agent, seat) for agent in (FULL, ALONE)]
            value = found[0]["game_value"]
            perfect = "unknown" if value is None else f"{value:+g}"
            rows.append([f"`{game}`", str(seat), perfect, *map(cell, found)])
    print_table(["game", "seat", "perfect play", "full", "alone"], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    given = tyro.cli(Arguments)
    for part in (grades, first_seat, worst_cases, ladders):
        if part.__name__ in given.parts:
            part(given.games)
