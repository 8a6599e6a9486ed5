"""The models inside the package. Knowing which there are needs no torch."""

from pathlib import Path

from osotrio.envs import Game, InputError
from osotrio.util.options import file_stem

PRETRAINED = "pretrained"
"""The newest model of each game."""
FROZEN = "pretrained-v1"
"""The first, which is a rung of the ladder. Neither its weights nor its search may ever change."""
SECOND = "pretrained-v2"
"""The next, frozen likewise. Where it is still the newest, it has no file of its own."""
SHIPPED = (PRETRAINED, FROZEN, SECOND)

# Each shipped model's simulations by default, which take tenths of a second at most on one core.
PRETRAINED_SIMULATIONS = {
    "otrio": 1024,
    "otrio:num_players=3": 2048,
    "otrio:num_players=4": 256,  # More make it cautious, and worse against weak players.
    "otrio:colors_per_player=2": 1536,
    "oso": 512,
    "oso:diagonals=true": 256,
}
_FROZEN_SIMULATIONS = {
    "otrio": {FROZEN: 1024, SECOND: 1024},
    "otrio:num_players=3": {FROZEN: 4096, SECOND: 2048},
    "otrio:num_players=4": {FROZEN: 4096, SECOND: 2048},
    "otrio:colors_per_player=2": {FROZEN: 4096, SECOND: 1536},
    "oso": {FROZEN: 256, SECOND: 256},
    "oso:diagonals=true": {FROZEN: 256, SECOND: 256},
}

_FOLDER = Path(__file__).parent / "pretrained"


def has_pretrained(game: Game) -> bool:
    return _spec(game) in PRETRAINED_SIMULATIONS


def pretrained_path(game: Game | None, name: str = PRETRAINED) -> Path:
    specs = ", ".join(PRETRAINED_SIMULATIONS)
    if game is None:
        raise InputError(f"there is a pretrained agent for each of {specs}: name the game")
    if not has_pretrained(game):
        raise InputError(
            f"there is no pretrained agent for {game.spec}, only for {specs}, on any grid, "
            "with or without teams, and with either kind of claims"
        )
    file = f"{file_stem(_spec(game))}.safetensors"
    own = _FOLDER / name.removeprefix(f"{PRETRAINED}-") / file
    return own if own.exists() else _FOLDER / file


def default_simulations(game: Game, name: str = PRETRAINED) -> int:
    return _FROZEN_SIMULATIONS[_spec(game)].get(name, PRETRAINED_SIMULATIONS[_spec(game)])


def _spec(game: Game) -> str:
    return str(game.with_auto_claims.model_spec)
