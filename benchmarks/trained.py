"""The training runs and matches behind the benchmarks. The long ones are made once, and kept."""

import dataclasses
import functools
import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from osotrio.agents import evaluate
from osotrio.agents.parallel.worker import installed
from osotrio.train.api import TrainConfig, fit

ALONE, FULL = "pretrained:simulations=0", "pretrained"
EDITION = installed().rpartition(" ")[2].rstrip(")")
"""A checksum of the package's code and models, so that no other's results pass for theirs."""
ROOT = Path("runs/strength", EDITION)


def default_run(
    game: str,
    minutes: float,
    seed: int = 0,
    name: str = "",
    algo: Any = "alphazero",
    **changes: Any,
) -> Path:
    """On one core, with the default settings but for `changes`, which `name` stands for."""
    folder = ROOT / _file_name(algo, minutes, game, seed, name)
    if not (folder / "evaluation.json").exists():
        changes |= {"seed": seed, "out": folder, "eval_games": 0, "curve_games": 0, "workers": 1}
        start = TrainConfig(game, algo, minutes, **changes)
        fit(TrainConfig(resume=folder) if (folder / "config.toml").exists() else start)
    return folder


def training_rate(config: TrainConfig, seconds: float) -> float:
    """Moves a second by the wall clock, after the first update and without a learning curve."""
    rows: list[Any] = []
    with tempfile.TemporaryDirectory() as folder:
        brief = {"minutes": seconds / 60, "eval_games": 0, "curve_games": 0, "out": Path(folder)}
        config = dataclasses.replace(config, **brief)  # type: ignore[arg-type]
        fit(config, quiet=True, on_progress=lambda _, so_far: rows.append(so_far[-1]))
    before = rows[0] if len(rows) > 1 else {"steps": 0, "seconds": 0}
    return float((rows[-1]["steps"] - before["steps"]) / (rows[-1]["seconds"] - before["seconds"]))


def _file_name(*parts: object) -> str:
    return re.sub(r"[^\w.]+", "-", " ".join(map(str, parts))).strip("-")


def cpu_minutes(run: Path) -> float:
    last_row = (run / "metrics.jsonl").read_text().splitlines()[-1]
    return float(json.loads(last_row)["cpu_seconds"]) / 60


def kept(measure: Callable[..., Any]) -> Callable[..., Any]:
    """Stores each result as JSON, so that a long benchmark can be stopped."""

    @functools.wraps(measure)
    def recall_or_measure(*arguments: object) -> Any:
        path = ROOT / "measured" / f"{_file_name(measure.__name__, *arguments)}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(measure(*arguments)))
        return json.loads(path.read_text())

    return recall_or_measure


@kept
def match(game: str, agent: str, opponent: str, games: int, opening_moves: int) -> Any:
    return evaluate(agent, opponent, game, games=games, opening_moves=opening_moves).to_dict()
