"""PPO's settings."""

import dataclasses
import itertools
import math
import os
from typing import Annotated, Any

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.players.specs import FILE_PREFIX
from osotrio.envs import Game, InputError
from osotrio.envs.core.observer import Planes
from osotrio.train.util.settings import (
    SELF,
    Count,
    LearningRate,
    NetworkSettings,
    Optimizer,
    Share,
    setting,
)
from osotrio.util import Range, checked, limited
from osotrio.util.naming import name_of
from osotrio.util.options import Converted

_MAX_ROLLOUT_BYTES = 2 * 2**30
_USUAL_CELLS = 36_864  # In all the games together, so that an update stays short.
_MOST_OPPONENTS = 64
_Weight = Annotated[float, Range(0, 1_000_000_000)]


def _checked_opponents(name: str, value: Any) -> tuple[Any, ...]:
    players = value if isinstance(value, list | tuple) else [value]
    if not 0 < len(players) <= _MOST_OPPONENTS:
        raise InputError(f"{name} takes from 1 to {_MOST_OPPONENTS} agents, not {len(players)}")
    return tuple(map(_checked_opponent, players))


def _checked_opponent(player: Any) -> Any:
    if not isinstance(player, str):
        return f"{FILE_PREFIX}{os.fspath(player)}" if isinstance(player, os.PathLike) else player
    if player.strip().lower().startswith(f"{SELF}:"):
        raise InputError(f"{SELF} takes no options: it samples its moves as the learner does")
    return SELF if player.strip().lower() == SELF else player.strip()


Opponents = Annotated[Any, Converted(_checked_opponents, "AGENT [AGENT ...]")]
"""A list of whatever `make_agent` takes."""


def _checked_weights(name: str, value: Any) -> tuple[float, ...]:
    listed = value.tolist() if hasattr(value, "tolist") else value
    listed = limited(
        name, listed if isinstance(listed, list | tuple) else [listed], _MOST_OPPONENTS
    )
    weights = tuple(checked(f"each of {name}", each, _Weight) for each in listed)
    if not any(weights):
        raise InputError(f"{name} needs a weight above 0")
    return weights


Weights = Annotated[Any, Converted(_checked_weights, "FLOAT [FLOAT ...]")]


@dataclasses.dataclass(frozen=True)
class PpoSettings(NetworkSettings):
    """Settings of PPO. Each one left out comes from the game's recipe."""

    num_games: Count = setting(2048)
    """Games played side by side."""
    rollout_steps: Annotated[int, Range(2, 65_536)] = setting(8)
    """The learner's moves in each game between two updates."""
    minibatches: Count = setting(16)
    """Gradient steps in one pass over a rollout, as far as each gets two moves."""
    epochs: Annotated[int, Range(1, 100)] = setting(2)
    """Passes over each rollout."""
    learning_rate: LearningRate = setting(3e-3)
    """At the start. It falls linearly to zero over the run."""
    optimizer: Optimizer = setting("adam")
    """muon takes the network's matrices, and leaves its other weights to Adam."""
    entropy: Share = setting(0.01)
    """Weight of the entropy bonus, at the start. It falls with the learning rate."""
    barrier: Annotated[float, Range(0, 100)] = setting(1.0)
    """Weight, relative to the entropy's, of a bonus that keeps every legal move in play."""
    discount: Share = setting(0.98)
    """Per move of the learner."""
    gae_lambda: Share = setting(0.3)
    """The lambda of generalised advantage estimation."""
    clip_range: Annotated[float, Range(1e-3, 1)] = setting(0.2)
    """PPO's clipping of the probability ratio."""
    point_bonus: Annotated[float, Range(0, 100)] = setting(0.0)
    """Extra reward in training for each point of lead gained."""
    draw_value: Annotated[float, Range(-1, 0)] = setting(0.0)
    """What a draw is worth in training. Below 0 it is a contempt factor."""
    greedy_opening: Annotated[int, Range(0, 1000)] = setting(2)
    """Each game begins with up to this many greedy moves, which vary the positions."""
    past_share: Share = setting(0.5)
    """Share of self's seats that past snapshots take. The current network has the rest."""
    pool_size: Annotated[int, Range(2, 256)] = setting(16)
    """Snapshots kept."""
    snapshot_interval: Annotated[int, Range(1, 1_000_000)] = setting(8)
    """Updates between two snapshots."""
    opponents: Opponents = setting((SELF,))
    """The league that each other seat is sampled from. self is the network and its snapshots."""
    opponent_weights: Weights | None = None
    """How often each of them is sampled, in proportion. By default equally."""

    @property
    def weights(self) -> tuple[float, ...]:
        """One for each of the opponents, also if none were given."""
        return self.opponent_weights or (1.0,) * len(self.opponents)

    @property
    def opponents_played(self) -> list[Any]:
        return list(itertools.compress(self.opponents, self.weights))

    def architecture(self, planes: Planes) -> Architecture:
        return Architecture(self.network, self.width, self.layers, planes=planes)

    @staticmethod
    def largest_defaults(game: Game) -> dict[str, int]:
        """On large grids the defaults shrink to these."""
        return {"num_games": _USUAL_CELLS // math.prod(game.observation_shape[:2])}

    def without_effect(self, game: Game) -> dict[str, str]:
        """The settings whose values change nothing here, each with the reason."""
        reasons, of_snapshots = {}, ("pool_size", "snapshot_interval")
        if not game.has_points:
            reasons["point_bonus"] = f"{game.name} has no points"
        if not self.entropy:
            reasons["barrier"] = "entropy is 0"
        if not self.discount:
            reasons["gae_lambda"] = "discount is 0"
        if self.epochs == self.minibatches == 1:
            reasons["clip_range"] = "one gradient step on each rollout has nothing to clip"
        if not self.past_share:
            reasons |= dict.fromkeys(of_snapshots, "past_share is 0")
        if SELF not in self.opponents_played:
            reason = (
                f"{SELF} has weight 0" if SELF in self.opponents else f"{SELF} is not an opponent"
            )
            reasons |= dict.fromkeys(("past_share", *of_snapshots), reason)
        return reasons

    def check(self, game: Game) -> None:
        steps = self.num_games * self.rollout_steps
        if steps * (math.prod(game.derived_shape) + 4 * game.num_actions) > _MAX_ROLLOUT_BYTES:
            raise InputError(
                f"a rollout of {steps:,} moves would take over {_MAX_ROLLOUT_BYTES >> 30} GiB: "
                "lower num_games or rollout_steps"
            )
        if self.opponent_weights and len(self.opponent_weights) != len(self.opponents):
            raise InputError(
                f"opponent_weights has {len(self.opponent_weights)} numbers, and needs one for "
                f"each of the opponents: {', '.join(map(name_of, self.opponents))}"
            )
