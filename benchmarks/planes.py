"""Train with plain and with derived planes, and print the table in docs/results.md.

    python benchmarks/planes.py [--seeds 0 1 2]

It takes about 25 minutes of one core. Stop it at any time: it goes on from runs/planes.
"""

from pathlib import Path
from typing import Literal

import tyro
from timing import print_table
from trained import EDITION

from osotrio.train.api import TrainConfig, sweep
from osotrio.train.sweeps.results import Spread
from osotrio.util.options import file_stem

MOVES: dict[tuple[str, Literal["ppo", "alphazero"]], int] = {
    ("otrio:colors_per_player=2", "ppo"): 700_000,
    ("otrio:colors_per_player=2", "alphazero"): 40_000,
    ("oso", "alphazero"): 50_000,
}
METHODS = {"ppo": "PPO", "alphazero": "AlphaZero"}


def cell(spread: Spread | None, scale: int = 1, digits: int = 2) -> str:
    assert spread is not None
    return f"{scale * spread.mean:.{digits}f} ± {scale * (spread.deviation or 0):.{digits}f}"


def main(seeds: tuple[int, ...] = (0, 1, 2)) -> None:
    rows = []
    for (game, algo), steps in MOVES.items():
        out = Path("runs/planes", EDITION) / f"{file_stem(game)}-{algo}"
        config = TrainConfig(
            game=game, algo=algo, steps=steps, out=out, eval_games=200, curve_games=0, workers=1
        )
        for row in sweep(config, seeds=seeds, grid={"planes": ["plain", "derived"]}).rows:
            blunders = cell(row.measures["blunder_rate"], 100, 1)
            score, cost = cell(row.measures["minimax"]), cell(row.cpu_minutes, digits=1)
            setting = [f"`{game}`", METHODS[algo], f"{steps:,}", row.setting["planes"]]
            rows.append([*setting, blunders, score, cost])
    columns = ["game", "method", "moves", "planes", "blunders %", "against minimax"]
    print_table([*columns, "CPU minutes"], rows)


if __name__ == "__main__":
    tyro.cli(main)
