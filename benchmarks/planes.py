"""Train PPO with plain and with derived planes, and print the table in docs/learning.md.

    python benchmarks/planes.py [--seeds 0 1 2]

It takes about eight minutes of one core. Stop it at any time: it goes on from runs/planes.
"""

from pathlib import Path

import tyro
from timing import print_table
from trained import EDITION

from osotrio.train.api import TrainConfig, sweep
from osotrio.train.sweeps.results import Spread

GAME, MOVES = "otrio:colors_per_player=2", 700_000


def cell(spread: Spread | None, scale: int = 1, digits: int = 2) -> str:
    assert spread is not None
    return f"{scale * spread.mean:.{digits}f} ± {scale * (spread.deviation or 0):.{digits}f}"


def main(seeds: tuple[int, ...] = (0, 1, 2)) -> None:
    out, rows = Path("runs/planes", EDITION), []
    config = TrainConfig(game=GAME, steps=MOVES, out=out, eval_games=200, curve_games=0, workers=1)
    for row in sweep(config, seeds=seeds, grid={"planes": ["plain", "derived"]}).rows:
        blunders, score = cell(row.measures["blunder_rate"], 100, 1), cell(row.measures["minimax"])
        rows.append([row.setting["planes"], blunders, score, cell(row.cpu_minutes, digits=1)])
    print_table(["planes", "blunders %", "against minimax", "CPU minutes"], rows)


if __name__ == "__main__":
    tyro.cli(main)
