"""How a setting is declared, what both methods' settings share, and each game's recipes."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from osotrio.agents.networks.architecture import Layers, Network, Width
from osotrio.envs import Game
from osotrio.util import Range
from osotrio.util.options import flattened, parse_spec

SELF = "self"

Values = dict[str, Any]
"""Settings by names such as `minutes` and `ppo.width`, without those that were left out."""
Share = Annotated[float, Range(0, 1)]
Count = Annotated[int, Range(1, 65_536)]
LearningRate = Annotated[float, Range(1e-9, 1)]
Optimizer = Literal["adam", "muon"]

RECIPES: dict[str, Values] = {
    spec: dict(flattened(table))
    for spec, table in tomllib.loads(Path(__file__).with_name("recipes.toml").read_text()).items()
}


def setting(default: object) -> Any:
    """A field with its general default. It is None, for "left out", until a plan fills it in."""
    return dataclasses.field(default=None, metadata={"default": default})


def general_defaults(cls: Any, prefix: str = "") -> Values:
    fields = dataclasses.fields(cls)
    return {prefix + each.name: each.metadata["default"] for each in fields if each.metadata}


def recipes_for(game: Game) -> list[Values]:
    """The tables of `recipes.toml` that hold for a game, the most general first."""

    def holds(name: str, options: dict[str, str]) -> bool:
        own = {key: str(value).lower() for key, value in vars(game.options).items()}
        return name == game.name and options.items() <= own.items()

    return [values for spec, values in RECIPES.items() if holds(*parse_spec(spec, "game"))]


@dataclasses.dataclass(frozen=True)
class NetworkSettings:
    network: Network = setting("mlp")
    """lines, conv and pool play any grid, and mlp suits small boards. Or a class of your own."""
    width: Width | None = None
    """Units in an mlp's first layer, or channels a square. By default the network's own."""
    layers: Layers | None = None
    """An mlp's hidden layers, residual blocks, or rounds of lines. By default the network's own."""
