"""Print the tables on three and four players, in docs/results.md and docs/learning.md.

    python benchmarks/many_players.py [--parts returns shipped trainers] [--players 3]

All of it takes about five hours of one core. Stop it at any time: it goes on from the runs and
results under runs/strength.
"""

import dataclasses
from typing import Any, Literal, get_args

import torch
import trained
import tyro
from timing import print_table
from trained import ALONE, FULL, kept, match

from osotrio.agents import nash_conv

OPPONENTS = ("random", "greedy", "minimax", "mcts", "pretrained-v1")
GAMES, OPENING_MOVES = 1_000, 2
SAMPLED = "temperature=1"
SECONDS = {FULL: 180, ALONE: 60, f"{ALONE},{SAMPLED}": 60}
SEEDS, MINUTES, SECONDS_FOR_A_RUN = (0, 1, 2), 5, 15
Part = Literal["returns", "shipped", "trainers"]


@dataclasses.dataclass(frozen=True)
class Arguments:
    parts: tuple[Part, ...] = get_args(Part)
    players: tuple[int, ...] = (3, 4)


@kept
def deviations(game: str, agent: str, seconds: int) -> Any:
    return nash_conv(agent, game, seconds).to_dict()


def _mean_return(game: str, agent: str, opponent: str) -> Any:
    return match(game, agent, opponent, GAMES, OPENING_MOVES)["total"]["mean_return"]


def _nash_conv(found: Any) -> str:
    if found["interval"]:
        return "at least {value:.2f} [{low:.2f}, {high:.2f}]".format(**found["interval"])
    return f"{'' if found['is_exact'] else 'at least '}{found['value']:.2f}"


def returns(games: list[str]) -> None:
    columns = {
        f"{game[-1]} players, {name}": (game, agent)
        for game in games
        for name, agent in (("full", FULL), ("alone", ALONE))
    }
    found = {
        opponent: [_mean_return(*each, opponent) for each in columns.values()]
        for opponent in OPPONENTS
    }
    rows = [[f"`{name}`", *(f"{each['value']:+.2f}" for each in found[name])] for name in found]
    print_table(["against", *columns], rows)
    widest = max(each["high"] - each["low"] for row in found.values() for each in row)
    print(f"The intervals are up to ±{widest / 2:.2f}.")


def shipped(games: list[str]) -> None:
    rows = [
        [f"`{agent}`", *(_nash_conv(deviations(game, agent, seconds)) for game in games)]
        for agent, seconds in SECONDS.items()
    ]
    print_table(["NashConv of", *(f"`{game}`" for game in games)], rows)


def trainers(games: list[str]) -> None:
    rows = []
    for game, algo, seed in ((g, a, s) for g in games for a in ("ppo", "alphazero") for s in SEEDS):
        run = str(trained.default_run(game, MINUTES, seed, algo=algo))
        means = (_mean_return(game, run, each)["value"] for each in ("greedy", ALONE))
        found = (deviations(game, each, SECONDS_FOR_A_RUN) for each in (run, f"{run}:{SAMPLED}"))
        cells = *(f"{mean:+.2f}" for mean in means), *map(_nash_conv, found)
        rows.append([game[-1], algo, str(seed), *cells])
    columns = "players,method,seed,against greedy,against shipped,NashConv,NashConv when sampled"
    print_table(columns.split(","), rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    given = tyro.cli(Arguments)
    for part in (returns, shipped, trainers):
        if part.__name__ in given.parts:
            part([f"otrio:num_players={players}" for players in given.players])
