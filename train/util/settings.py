"""What the settings of both methods share, and each game's tuned defaults."""

import dataclasses
import math
import tomllib
from pathlib import Path
from typing import Annotated, Any

from osotrio.agents.networks.architecture import Layers, NetworkKind, Width
from osotrio.envs import Game
from osotrio.envs.util import Range
from osotrio.envs.util.options import parse_spec

Share = Annotated[float, Range(0, 1)]
Count = Annotated[int, Range(1, 65_536)]
LearningRate = Annotated[float, Range(1e-9, 1)]

_TABLES = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text())


@dataclasses.dataclass(frozen=True)
class NetworkSettings:
    network: NetworkKind | None = None
    """mlp suits small boards. conv and the cheaper pool share their weights between squares."""
    width: Width | None = None
    """Units in the first layer of an mlp, or channels a square."""
    layers: Layers | None = None
    """Hidden layers of an mlp, or residual blocks."""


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
