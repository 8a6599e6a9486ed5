"""AlphaZero's settings, as given and as resolved."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any

from osotrio.agents.networks.architecture import DrawValue
from osotrio.envs import Game, InputError
from osotrio.envs.util import Range
from osotrio.envs.util.machine import GIB
from osotrio.train.util.settings import (
    Count,
    LearningRate,
    NetworkSettings,
    Optimizer,
    ResolvedNetwork,
    Share,
    with_defaults,
)

_MAX_BYTES = 4 * GIB
_USUAL_BYTES = GIB // 8  # On large grids the defaults shrink, so that a checkpoint stays quick.


@dataclasses.dataclass(frozen=True)
class AlphaZeroSettings(NetworkSettings):
    """Settings of AlphaZero. Each one left out takes the value tuned for the game."""

    num_games: Count | None = None
    """Games played side by side, and so leaves in a batch."""
    rollout_steps: Count | None = None
    """Moves in each of them between two updates."""
    simulations: Annotated[int, Range(2, 4096)] | None = None
    """For each move of self-play."""
    considered: Annotated[int, Range(2, 4096)] | None = None
    """Moves that sequential halving begins with."""
    value_scale: Annotated[float, Range(1e-3, 10)] | None = None
    """How far the values that search finds outweigh the network's policy."""
    solver_empties: Annotated[int, Range(0, 1000)] | None = None
    """The exact solver values positions with at most this many places left. 0 for none."""
    solver_visits: Annotated[int, Range(0, 10**9)] | None = None
    """The positions that it may visit for one move."""
    draw_value: DrawValue | None = None
    """What a draw is worth to every seat in training. Below 0 it is a contempt factor."""
    opening_moves: Annotated[int, Range(0, 1000)] | None = None
    """Each game begins with up to this many greedy moves, which vary the positions."""
    opening_draws: Annotated[int, Range(1, 100)] | None = None
    """Their number is the highest of this many samples, so that more games begin late."""
    imitation_steps: Annotated[int, Range(0, 100_000)] | None = None
    """Gradient steps towards greedy's moves, before self-play begins."""
    greedy_share: Share | None = None
    """Of the moves in unproven positions, so many are played by greedy instead of the search."""
    td_lambda: Share | None = None
    """1 trains values on the game's result alone, and 0 on each position's own search."""
    buffer_size: Annotated[int, Range(1, 10**8)] | None = None
    """The latest positions, which training samples from."""
    reuse: Annotated[float, Range(0.01, 1000)] | None = None
    """How often each is sampled, on average."""
    batch_size: Count | None = None
    """Positions in a gradient step."""
    learning_rate: LearningRate | None = None
    """At the start. It falls linearly to zero over the run."""
    weight_decay: Share | None = None
    """Decoupled, as in AdamW."""
    optimizer: Optimizer | None = None
    """muon takes the network's matrices, and leaves its other weights to Adam."""
    easy_share: Share | None = None
    """Of the proven and forced positions that the network already gets right, so many are kept."""
    any_best_move: bool | None = None
    """Whether, in a proven position, any of the best moves satisfies the policy's loss."""
    skips_graded: bool | None = None
    """Whether the positions that grade agents, and their images, are kept out of training."""


@dataclasses.dataclass(frozen=True)
class ResolvedAlphaZero(ResolvedNetwork):
    """The settings with all decided. These defaults hold where a game has no tuned ones."""

    num_games: int = 512
    rollout_steps: int = 8
    simulations: int = 32
    considered: int = 8
    value_scale: float = 0.2
    solver_empties: int = 0
    solver_visits: int = 20_000
    draw_value: float = 0.0
    opening_moves: int = 6
    opening_draws: int = 1
    imitation_steps: int = 0
    greedy_share: float = 0.0
    td_lambda: float = 0.5
    buffer_size: int = 100_000
    reuse: float = 4.0
    batch_size: int = 256
    learning_rate: float = 2e-3
    weight_decay: float = 0.01
    optimizer: str = "adam"
    easy_share: float = 1.0
    any_best_move: bool = False
    skips_graded: bool = False

    @property
    def agents_used(self) -> list[str]:
        return ["greedy"] if self.greedy_share or self.imitation_steps else []

    def without_effect(self, game: Game) -> dict[str, str]:
        """The settings whose values change nothing here, each with the reason."""
        reasons = {}
        if not self.solver_empties:
            reasons["solver_visits"] = "solver_empties is 0"
        if not self.solver_visits:
            reasons["solver_empties"] = "solver_visits is 0"
        if game.why_unsolvable:
            unsolvable = f"{game.spec} has no exact solver"
            reasons |= dict.fromkeys(("solver_empties", "solver_visits"), unsolvable)
        if not self.opening_moves:
            reasons["opening_draws"] = "opening_moves is 0"
        return reasons


def resolve_settings(given: Mapping[str, Any], game: Game) -> ResolvedAlphaZero:
    """Fill in whatever was left out."""
    position_bytes = 4 * game.state_size + 2 * game.num_actions + 4 * game.num_players
    usual = ResolvedAlphaZero(**with_defaults(given, game, "alphazero"))
    affordable = _USUAL_BYTES // position_bytes
    sizes = {
        "buffer_size": min(usual.buffer_size, affordable),
        "num_games": min(usual.num_games, max(affordable // game.max_moves, 1)),
    }
    settings = dataclasses.replace(usual, **{**sizes, **given})
    positions = settings.buffer_size + settings.num_games * game.max_moves
    if positions * position_bytes > _MAX_BYTES:
        raise InputError(
            f"{positions:,} positions would take over {_MAX_BYTES // GIB} GiB: "
            "lower buffer_size or num_games"
        )
    return settings
