"""PPO's settings, as given and as resolved."""

import dataclasses
import math
import os
from collections.abc import Mapping
from typing import Annotated, Any

from osotrio.agents.players.specs import FILE_PREFIX, absolute_spec
from osotrio.envs import Game, InputError
from osotrio.envs.util import Range
from osotrio.envs.util.options import Converted
from osotrio.envs.util.references import OBJECT_PREFIX, Reference, names_code, reference_to
from osotrio.train.util.settings import (
    Count,
    LearningRate,
    NetworkSettings,
    Optimizer,
    ResolvedNetwork,
    Share,
    with_defaults,
)

SELF = "self"

_MAX_ROLLOUT_BYTES = 2 * 2**30
_MOST_OPPONENTS = 64


def _opponent_names(name: str, value: Any) -> tuple[str, ...]:
    players = value if isinstance(value, list | tuple) else [value]
    if not 0 < len(players) <= _MOST_OPPONENTS:
        raise InputError(f"{name} takes from 1 to {_MOST_OPPONENTS} agents, not {len(players)}")
    return tuple(map(_opponent_name, players))


def _opponent_name(player: Any) -> str:
    if isinstance(player, os.PathLike):
        return f"{FILE_PREFIX}{os.fspath(player)}"
    if isinstance(player, Reference):
        return player
    if isinstance(player, str):
        if player.strip().lower().startswith(f"{SELF}:"):
            raise InputError(f"{SELF} takes no options: it samples its moves as the learner does")
        return SELF if player.strip().lower() == SELF else player.strip()
    return reference_to(player)


Opponents = Annotated[Any, Converted(_opponent_names, "AGENT [AGENT ...]")]
"""A list of whatever `make_agent` takes. Once checked they are names, or `Reference`s."""


@dataclasses.dataclass(frozen=True)
class PpoSettings(NetworkSettings):
    """Settings of PPO. Each one left out takes the value tuned for the game."""

    num_games: Count | None = None
    """Games played side by side."""
    rollout_steps: Annotated[int, Range(2, 65_536)] | None = None
    """The learner's moves in each of them between two updates."""
    minibatches: Count | None = None
    """Gradient steps in one pass over a rollout."""
    epochs: Annotated[int, Range(1, 100)] | None = None
    """Passes over each rollout."""
    learning_rate: LearningRate | None = None
    """At the start. It falls linearly to zero over the run."""
    optimizer: Optimizer | None = None
    """muon takes the network's matrices, and leaves its other weights to Adam."""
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
    draw_penalty: Share | None = None
    """What a draw costs in training, as a contempt factor."""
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
    opponents: Opponents | None = None
    """Agents that share the games equally. By default self, the network and its snapshots."""


@dataclasses.dataclass(frozen=True)
class ResolvedPpo(ResolvedNetwork):
    """The settings with all decided. These defaults hold where a game has no tuned ones."""

    num_games: int = 1024
    rollout_steps: int = 16
    minibatches: int = 32
    epochs: int = 2
    learning_rate: float = 3e-3
    optimizer: str = "adam"
    entropy: float = 0.01
    barrier: float = 1.0
    discount: float = 0.98
    gae_lambda: float = 0.3
    clip_range: float = 0.2
    point_bonus: float = 0.0
    draw_penalty: float = 0.0
    reward_scale: float = 1.0
    opening_moves: int = 2
    past_share: float = 0.5
    pool_size: int = 16
    snapshot_interval: int = 8
    opponents: tuple[str, ...] | None = None
    """None for self-play alone."""

    @property
    def agents_used(self) -> list[str]:
        """The opponents' names, without their options."""
        specs = (spec.removeprefix(OBJECT_PREFIX) for spec in self.opponents or ())
        return [spec.partition(":")[0].strip().lower() for spec in specs]

    def without_effect(self, game: Game) -> dict[str, str]:
        """The settings whose values change nothing here, each with the reason."""
        reasons, of_snapshots = {}, ("pool_size", "snapshot_interval")
        if not game.has_points:
            reasons["point_bonus"] = f"{game.name} has no points"
        if not self.entropy:
            reasons["barrier"] = "entropy is 0"
        if not self.past_share:
            reasons |= dict.fromkeys(of_snapshots, "past_share is 0")
        if self.opponents and SELF not in self.opponents:
            reasons |= dict.fromkeys(("past_share", *of_snapshots), f"{SELF} is not an opponent")
        return reasons


def resolve_settings(given: Mapping[str, Any], game: Game) -> ResolvedPpo:
    """Fill in whatever was left out."""
    settings = ResolvedPpo(**with_defaults(given, game, "ppo"))
    steps = settings.num_games * settings.rollout_steps
    if steps * (math.prod(game.derived_shape) + 4 * game.num_actions) > _MAX_ROLLOUT_BYTES:
        raise InputError(
            f"a rollout of {steps:,} moves would take over {_MAX_ROLLOUT_BYTES >> 30} GiB: "
            "lower num_games or rollout_steps"
        )
    minibatches = _dividing(steps, settings.minibatches)
    return dataclasses.replace(settings, minibatches=minibatches, opponents=_lasting(settings))


def _lasting(settings: ResolvedPpo) -> tuple[str, ...] | None:
    """The opponents under names that hold in any folder."""
    opponents = settings.opponents or (SELF,)
    if len(opponents) > settings.num_games:
        raise InputError(
            f"{len(opponents)} opponents cannot share {settings.num_games} games: raise num_games"
        )
    if set(opponents) == {SELF}:
        return None
    return tuple(
        spec if spec == SELF or names_code(spec) else absolute_spec(spec) for spec in opponents
    )


def _dividing(steps: int, most: int) -> int:
    """The most minibatches that are equal, and large enough to normalise advantages over."""
    return next(count for count in range(min(most, steps // 2), 0, -1) if steps % count == 0)
