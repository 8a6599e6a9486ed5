"""PPO's settings, and each game's tuned values for them."""

import dataclasses
import math
from typing import Annotated, Any

from osotrio.agents.neural.architecture import Layers, NetworkKind, Width
from osotrio.envs import Game, InputError
from osotrio.envs.core.options import Range

Share = Annotated[float, Range(0, 1)]

_MAX_ROLLOUT_BYTES = 2 * 2**30


@dataclasses.dataclass(frozen=True)
class PpoSettings:
    """Settings of PPO. Each one left out takes the value tuned for the game."""

    network: NetworkKind | None = None
    """mlp suits small boards. conv and the cheaper pool share their weights between squares."""
    width: Width | None = None
    """Units in the first layer of an mlp, or channels a square."""
    layers: Layers | None = None
    """Hidden layers of an mlp, or residual blocks."""
    num_games: Annotated[int, Range(1, 65_536)] | None = None
    """Games played side by side."""
    rollout_steps: Annotated[int, Range(2, 65_536)] | None = None
    """The learner's moves in each of them between two updates."""
    minibatches: Annotated[int, Range(1, 65_536)] | None = None
    """Gradient steps in one pass over a rollout."""
    epochs: Annotated[int, Range(1, 100)] | None = None
    """Passes over each rollout."""
    learning_rate: Annotated[float, Range(1e-9, 1)] | None = None
    """Adam's, at the start. It falls linearly to zero over the run."""
    entropy: Share | None = None
    """Weight of the entropy bonus, at the start. It falls with the learning rate."""
    barrier: Annotated[float, Range(0, 100)] | None = None
    """Weight, relative to the entropy's, of a bonus that keeps every legal move in play."""
    discount: Share | None = None
    """Per move of the learner."""
    gae_lambda: Share | None = None
    """The lambda of generalised advantage estimation."""
    clip_range: Annotated[float, Range(1e-3, 1)] | None = None
    """PPO's clipping of the probability ratio."""
    point_bonus: Annotated[float, Range(0, 100)] | None = None
    """Extra reward in training for each point of lead gained."""
    reward_scale: Annotated[float, Range(1e-6, 100)] | None = None
    """Multiplies every reward in training."""
    opening_moves: Annotated[int, Range(0, 1000)] | None = None
    """Each training game begins with up to this many greedy moves, which vary the positions."""
    past_share: Share | None = None
    """Share of games against past snapshots. The rest are against the current network."""
    pool_size: Annotated[int, Range(2, 256)] | None = None
    """Snapshots kept."""
    snapshot_interval: Annotated[int, Range(1, 1_000_000)] | None = None
    """Updates between two snapshots."""


_GENERAL: dict[str, Any] = {
    "network": "mlp",
    "width": 256,
    "layers": 2,
    "num_games": 1024,
    "rollout_steps": 16,
    "minibatches": 32,
    "epochs": 2,
    "learning_rate": 3e-3,
    "entropy": 0.01,
    "barrier": 1.0,
    "discount": 0.98,
    "gae_lambda": 0.3,
    "clip_range": 0.2,
    "point_bonus": 0.0,
    "reward_scale": 1.0,
    "opening_moves": 2,
    "past_share": 0.5,
    "pool_size": 16,
    "snapshot_interval": 8,
}
_OSO: dict[str, Any] = {
    "network": "conv",
    "width": 24,
    "num_games": 256,
    "rollout_steps": 8,
    "minibatches": 8,
    "epochs": 1,
    "barrier": 3.0,
    "gae_lambda": 0.6,
    "point_bonus": 0.15,
    "past_share": 0.75,
    "snapshot_interval": 32,
}
_OSO_ROLLOUT_CELLS = 256 * 144  # Larger grids have fewer games at once, to keep an update short.
_OSO_OPENING_SHARE = 0.8  # The early squares decide little, and cost as much to learn from.


def resolve_settings(given: PpoSettings, game: Game) -> PpoSettings:
    """Fill in whatever was left out."""
    chosen = {name: value for name, value in vars(given).items() if value is not None}
    values = _tuned(game) | chosen
    steps = values["num_games"] * values["rollout_steps"]
    values["minibatches"] = _dividing(steps, values["minibatches"])
    if steps * (math.prod(game.encoding_shape) + 4 * game.num_actions) > _MAX_ROLLOUT_BYTES:
        raise InputError(
            f"a rollout of {steps:,} moves would take over {_MAX_ROLLOUT_BYTES >> 30} GiB: "
            "lower num_games or rollout_steps"
        )
    return PpoSettings(**values)


def _tuned(game: Game) -> dict[str, Any]:
    if game.name != "oso":
        return _GENERAL
    points = {"point_bonus": 0.0, "reward_scale": 0.2} if game.options.reward == "points" else {}
    cells = game.options.rows * game.options.cols
    by_size = {
        "opening_moves": int(_OSO_OPENING_SHARE * cells),
        "num_games": min(_OSO["num_games"], _OSO_ROLLOUT_CELLS // cells),
    }
    return _GENERAL | _OSO | points | by_size


def _dividing(steps: int, most: int) -> int:
    """The most minibatches that are equal, and large enough to normalise advantages over."""
    return next(count for count in range(min(most, steps // 2), 0, -1) if steps % count == 0)
