"""What the settings of both methods share, and each game's tuned defaults."""

import dataclasses
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from osotrio.agents.networks.architecture import DEFAULT_SIZES, Architecture, Layers, Network, Width
from osotrio.envs import Game
from osotrio.envs.core.observer import Planes
from osotrio.envs.util import Range
from osotrio.envs.util.options import parse_spec

Share = Annotated[float, Range(0, 1)]
Count = Annotated[int, Range(1, 65_536)]
LearningRate = Annotated[float, Range(1e-9, 1)]
Optimizer = Literal["adam", "muon"]

_TABLES = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text())


@dataclasses.dataclass(frozen=True)
class NetworkSettings:
    network: Network | None = None
    """lines, conv and pool play any grid, and mlp suits small boards. Or a class of your own."""
    width: Width | None = None
    """Units in the first layer of an mlp (256), or channels a square (24; in lines 32 or 64)."""
    layers: Layers | None = None
    """Hidden layers of an mlp, residual blocks (2), or rounds of messages in lines (2 or 3)."""


@dataclasses.dataclass(frozen=True)
class ResolvedNetwork:
    network: str = "mlp"
    width: int | None = None
    layers: int | None = None
    """None, for either, leaves it to a user's class."""

    def architecture(self, planes: Planes) -> Architecture:
        draw_value = getattr(self, "draw_value", None)
        return Architecture(self.network, self.width, self.layers, draw_value, planes)


def with_defaults(given: Mapping[str, Any], game: Game, algo: str) -> dict[str, Any]:
    """The given settings over the game's tuned ones, and those over the chosen network's sizes."""
    values = tuned(game, algo)
    for_lines = values.pop("lines", None)
    is_default = for_lines is not None and game.lines(is_derived=True) is not None
    if given.get("network", "lines" if is_default else None) == "lines":
        values = values | {"network": "lines"} | (for_lines or {})
    values = _for_grid(values, game) | dict(given)
    return DEFAULT_SIZES.get(values.get("network", ResolvedNetwork.network), {}) | values


def tuned(game: Game, algo: str | None = None) -> dict[str, Any]:
    """The defaults for a method's settings, or without one for those of a run."""
    values: dict[str, Any] = {}
    for spec, table in _TABLES.items():
        name, options = parse_spec(spec, "game")
        if name == game.name and all(
            str(getattr(game.options, key)).lower() == value for key, value in options.items()
        ):
            own = table.get(algo, {}) if algo else table
            for_lines = {"lines": values.get("lines", {}) | own["lines"]} if "lines" in own else {}
            values |= own | for_lines
    return values


def _for_grid(values: dict[str, Any], game: Game) -> dict[str, Any]:
    cells = math.prod(game.observation_shape[:2])
    if share := values.pop("opening_share", None):
        values["opening_moves"] = int(share * cells)
    if most := values.pop("most_cells", None):
        values["num_games"] = min(values["num_games"], most // cells)
    return values
