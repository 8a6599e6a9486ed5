"""The training runs behind docs/results.md. Each is made when first asked for."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from osotrio.envs.util.options import file_stem
from osotrio.train.api import TrainConfig, fit

ROOT = Path("runs/strength")
CONFIGS = Path(__file__).parents[1] / "configs"


def ppo_run(game: str) -> Path:
    minutes = 1.5 if game == "otrio" else 3
    settings = {"ppo": {"network": "conv" if game.startswith("oso") else "mlp"}, "curve_games": 40}
    return _run(f"ppo-{file_stem(game)}", game=game, minutes=minutes, eval_games=2, **settings)


def pretrained_run(game: str) -> Path:
    """The run that made the shipped model."""
    return _run(f"pretrained-{file_stem(game)}", config=CONFIGS / f"{file_stem(game)}.toml")


def metrics(run: Path) -> list[dict[str, float]]:
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def cpu_minutes(row: dict[str, float]) -> float:
    return row.get("cpu_seconds", row["seconds"]) / 60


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


def _run(name: str, **settings: object) -> Path:
    folder = ROOT / name
    if not (folder / "evaluation.json").exists():
        start = TrainConfig(out=folder, threads=1, **settings)  # type: ignore[arg-type]
        fit(TrainConfig(resume=folder) if (folder / "config.toml").exists() else start)
    return folder
