"""Train PPO with its defaults and three seeds, and print its table in docs/learning.md.

    python benchmarks/ppo_defaults.py [--games otrio oso] [--seeds 0 1 2]

It trains for 35 minutes, and should have the machine to itself. Stop it at any time: it goes on
from the run folders under runs/ppo-defaults.
"""

import dataclasses
import json
from pathlib import Path
from typing import Any

import tyro
from timing import print_table
from trained import EDITION

from osotrio.envs import make_game
from osotrio.train.api import TrainConfig, fit
from osotrio.util.options import file_stem

Result = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Arguments:
    games: tuple[str, ...] = ("otrio", "otrio:colors_per_player=2", "oso")
    seeds: tuple[int, ...] = (0, 1, 2)
    out: Path = Path("runs/ppo-defaults", EDITION)
    games_per_seat: int = 400


def trained(game: str, seed: int, arguments: Arguments) -> list[Result]:
    """One result a baseline."""
    folder = arguments.out / f"{file_stem(game)}-seed{seed}-{arguments.games_per_seat}"
    evaluation = folder / "evaluation.json"
    if not evaluation.exists():
        games = arguments.games_per_seat * make_game(game).num_players
        start = TrainConfig(game=game, seed=seed, out=folder, eval_games=games)
        fit(TrainConfig(resume=folder) if (folder / "config.toml").exists() else start)
    results: list[Result] = json.loads(evaluation.read_text())["results"]
    return results


def row(game: str, by_seed: tuple[Result, ...]) -> list[str]:
    totals = [result["total"] for result in by_seed]

    def pooled(outcome: str) -> str:
        share = sum(each[outcome] for each in totals) / sum(each["games"] for each in totals)
        return f"{100 * share:.1f}"

    return [
        f"`{game}`",
        by_seed[0]["opponent"],
        *map(pooled, ("wins", "draws", "losses")),
        ", ".join(f"{total['mean_return']['value']:+.2f}" for total in totals),
        f"{sum(total['distinct_games'] for total in totals):,}",
    ]


def main(arguments: Arguments) -> None:
    rows = []
    for game in arguments.games:
        runs = [trained(game, seed, arguments) for seed in arguments.seeds]
        rows += [row(game, by_seed) for by_seed in zip(*runs, strict=True)]
    columns = "game,against,win %,draw %,loss %,return by seed,distinct games"
    print_table(columns.split(","), rows)


if __name__ == "__main__":
    main(tyro.cli(Arguments))
