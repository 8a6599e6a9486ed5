"""Each game's tuned defaults, from `defaults.toml`."""

import math
import tomllib
from pathlib import Path
from typing import Any

from osotrio.envs import Game
from osotrio.envs.util.options import parse_spec

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def tuned(game: Game, algo: str | None = None) -> dict[str, Any]:
    """The defaults for a method's settings, or without one for those of a run."""
    values: dict[str, Any] = {}
    for spec, table in _TABLES.items():
        name, options = parse_spec(spec, "game")
        if name == game.name and all(
            str(getattr(game.options, key)).lower() == value for key, value in options.items()
        ):
            values |= table.get(algo, {}) if algo else table
    cells = math.prod(game.observation_shape[:2])
    if share := values.pop("opening_share", None):
        values["opening_moves"] = int(share * cells)
    if most := values.pop("most_cells", None):
        values["num_games"] = min(values["num_games"], most // cells)
    return values
