"""Print the shipped agents' tables in docs/results.md: their grades, ladders and worst cases.

    python benchmarks/shipped.py [--parts grades ladders worst_cases] [--games otrio oso]

Stop it at any time: it goes on from the results under runs/strength.
"""

import dataclasses
from typing import Any, Literal

import torch
import tyro
from timing import print_table
from trained import kept

from osotrio.agents import exploit, grade, ladder
from osotrio.agents.arena.rungs import RUNGS
from osotrio.envs import make_game

ALONE, FULL = "pretrained:simulations=0", "pretrained"
GAMES = {ALONE: 400, FULL: 100}
FEWER_GAMES = {"oso:diagonals=true": 5}  # There, minimax takes seconds a game.
GRADED = (FULL, "pretrained:solver=false", ALONE, "mcts", "minimax", "greedy", "random")


@dataclasses.dataclass(frozen=True)
class Arguments:
    parts: tuple[Literal["grades", "ladders", "worst_cases"], ...] = (
        "grades",
        "ladders",
        "worst_cases",
    )
    games: tuple[str, ...] = tuple(RUNGS)


@kept
def graded(game: str, agent: str) -> Any:
    return grade(agent, game).to_dict()


@kept
def climbed(game: str, agent: str) -> Any:
    games = GAMES[agent] // FEWER_GAMES.get(game, 1)
    return ladder(agent, game, games=games).to_dict()["evaluations"]


@kept
def exploited(game: str, agent: str, seat: int) -> Any:
    return exploit(agent, game, seat).to_dict()


def grades(games: tuple[str, ...]) -> None:
    def cell(found: Any) -> str:
        sets = filter(None, (found["total"], found["hard"]))
        return " / ".join(f"{100 * each['blunder_rate']['value']:.1f}" for each in sets)

    rows = [[f"`{agent}`", *(cell(graded(game, agent)) for game in games)] for agent in GRADED]
    print_table(["agent", *(f"`{game}`" for game in games)], rows)


def ladders(games: tuple[str, ...]) -> None:
    def cell(found: Any) -> str:
        by_seat = " / ".join(f"{seat['score']['value']:.2f}" for seat in found["seats"])
        return f"{by_seat} ({found['total']['losses']} of {found['total']['games']})"

    for game in games:
        columns = [climbed(game, agent)[start::2] for agent in (FULL, ALONE) for start in range(2)]
        rows = [
            [f"`{rung}`", *map(cell, found)]
            for rung, *found in zip(RUNGS[game], *columns, strict=True)
        ]
        print_table([f"`{game}`", "full", "full, openings", "alone", "alone, openings"], rows[::-1])


def worst_cases(games: tuple[str, ...]) -> None:
    def cell(found: Any) -> str:
        kind = "exact" if found["is_exact"] else "not exact"
        return f"{found['value']:+.2g}, {kind}"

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
    for part in (grades, worst_cases, ladders):
        if part.__name__ in given.parts:
            part(given.games)
