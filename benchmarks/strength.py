"""Print the manual's tables on timed play, former models, more compute, grids and the models.

    python benchmarks/strength.py [--parts timed former compute grids models] [--games oso]

All of it takes about 80 minutes of one core. Stop it at any time: it goes on from the runs and
results under runs/strength.
"""

import dataclasses
import gc
import time
from typing import Any, Literal, get_args

import numpy as np
import torch
import trained
import tyro
from timing import print_table
from trained import ALONE, kept, match

from osotrio.agents import grade, make_agent
from osotrio.agents.networks.shipped import FROZEN, PRETRAINED_SIMULATIONS, SECOND, pretrained_path
from osotrio.agents.players.gumbel import GumbelAgent
from osotrio.envs import make_game

SECONDS = 0.05
TIMED_OPPONENTS = {
    "oso": (SECOND, "minimax", "mcts"),
    "oso:diagonals=true": (SECOND,),
}
MINUTES = (2, 8, 32)
OPENING_MOVES = {"oso": 2, "otrio": 4}
GRID_SIDES = (5, 6, 8, 10, 12, 16)
GAMES_WITH_SEARCH, GAMES_ON_A_GRID, GAMES_ALONE = 120, 400, 2_000
Part = Literal["timed", "former", "compute", "grids", "models"]


@dataclasses.dataclass(frozen=True)
class Arguments:
    parts: tuple[Part, ...] = get_args(Part)
    games: tuple[str, ...] = tuple(PRETRAINED_SIMULATIONS)


@kept
def move_seconds(game: str) -> list[float]:
    agent, opponent, times = make_agent("pretrained", game), make_agent("greedy", game, 0), []
    assert isinstance(agent, GumbelAgent)
    agent.warm_up()
    gc.freeze()  # A full collection with torch loaded takes 0.2 s, whatever code it interrupts.
    for number in range(12):
        state = agent.game.new_state(number % agent.game.num_players)
        while not state.is_over:
            began, is_ours = time.process_time(), state.current_player == 0
            state.apply((agent if is_ours else opponent).act(state))
            times += [time.process_time() - began] * is_ours
    return [float(np.mean(times)), max(times)]


def _openings(game: str) -> int:
    return OPENING_MOVES[make_game(game).name]


def _score(result: Any) -> str:
    return "{value:.2f} [{low:.2f}, {high:.2f}]".format(**result["total"]["score"])


def _print_matches(results: list[tuple[str, str, Any]]) -> None:
    rows = []
    for game, opponent, result in results:
        outcomes = (str(result["total"][each]) for each in ("wins", "draws", "losses"))
        seats = (f"{seat['score']['value']:.2f}" for seat in result["seats"])
        cells = " / ".join(outcomes), _score(result), " / ".join(seats)
        rows.append([f"`{game}`", f"`{opponent}`", *cells])
    print_table(["game", "against", "won / drawn / lost", "score", "by seat"], rows)


def timed(games: tuple[str, ...]) -> None:
    results = []
    for game in games:
        for opponent in TIMED_OPPONENTS.get(game, ()):
            players = (f"{name}:seconds={SECONDS}" for name in ("pretrained", opponent))
            results.append((game, opponent, match(game, *players, GAMES_WITH_SEARCH, 2)))
    _print_matches(results)


def former(games: tuple[str, ...]) -> None:
    opponent, replaced = f"{SECOND}:simulations=0", filter(TIMED_OPPONENTS.get, games)
    _print_matches(
        [(game, opponent, match(game, ALONE, opponent, GAMES_ALONE, 4)) for game in replaced]
    )


def compute(games: tuple[str, ...]) -> None:
    rows = []
    runs = [trained.default_run("oso", minutes) for minutes in MINUTES if "oso" in games]
    for before, run in zip([None, *runs], runs, strict=False):
        graded = grade(run)
        sets = filter(None, (graded.total, graded.hard))
        blunders = (f"{100 * each.blunder_rate.value:.1f}" for each in sets)
        played = before and match("oso", str(run), str(before), GAMES_ALONE, _openings("oso"))
        rows.append(
            [f"{trained.cpu_minutes(run):.1f}", *blunders, _score(played) if played else ""]
        )
    print_table(
        ["CPU minutes", "thrown away %", "hard ones %", "score against the row above"], rows
    )


def grids(games: tuple[str, ...]) -> None:
    if "oso" not in games:
        return
    names, rows = ("pretrained", FROZEN), []
    for side in GRID_SIDES:
        game, alone = f"oso:rows={side},cols={side}", (f"{name}:simulations=0" for name in names)
        scores = (_score(match(game, agent, "expert", GAMES_ON_A_GRID, 2)) for agent in alone)
        rows.append([f"{side}×{side}", *scores])
    print_table(["grid", *(f"`{name}`" for name in names)], rows)


def models(games: tuple[str, ...]) -> None:
    rows = []
    for game in games:
        size = pretrained_path(make_game(game)).stat().st_size
        seconds = (f"{each:.3f}" for each in move_seconds(game))
        rows.append(
            [f"`{game}`", f"{size / 1e6:.1f}", f"{PRETRAINED_SIMULATIONS[game]:,}", *seconds]
        )
    print_table(["game", "MB", "simulations a move", "mean seconds a move", "most"], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    given = tyro.cli(Arguments)
    for part in (timed, former, compute, grids, models):
        if part.__name__ in given.parts:
            part(given.games)
