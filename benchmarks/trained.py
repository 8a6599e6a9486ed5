"""The training runs behind docs/results.md. Each is made when first asked for."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from osotrio.agents.parallel.worker import installed
from osotrio.train.api import TrainConfig, fit
from osotrio.util.options import file_stem

EDITION = installed().rpartition(" ")[2].rstrip(")")
"""A checksum of the package's code and models, so that no other's results pass for theirs."""
ROOT = Path("runs/strength", EDITION)


def alphazero_run(game: str, minutes: int) -> Path:
    """With the default settings, on one core."""
    folder = ROOT / f"alphazero-{minutes}-{file_stem(game)}"
    if not (folder / "evaluation.json").exists():
        start = TrainConfig(game, "alphazero", minutes, out=folder, eval_games=2, curve_games=0)
        fit(TrainConfig(resume=folder) if (folder / "config.toml").exists() else start)
    return folder


def cpu_minutes(run: Path) -> float:
    last_row = (run / "metrics.jsonl").read_text().splitlines()[-1]
    return float(json.loads(last_row)["cpu_seconds"]) / 60


def kept(measure: Callable[..., Any]) -> Callable[..., Any]:
    """Stores each result as JSON, so that a long benchmark can be stopped."""

    @functools.wraps(measure)
    def recall_or_measure(*arguments: object) -> Any:
        name = file_stem("_".join(map(str, (measure.__name__, *arguments)))).replace("/", "-")
        path = ROOT / "measured" / f"{name}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(measure(*arguments)))
        return json.loads(path.read_text())

    return recall_or_measure
