"""AlphaZero's settings."""

import dataclasses
from typing import Annotated

from osotrio.agents.networks.architecture import Architecture, DrawValue
from osotrio.agents.search.guided.search import Algorithm, Considered, ErrorRate, ValueScale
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
from osotrio.util import Range
from osotrio.util.machine import GIB

_MAX_BYTES = 4 * GIB
_USUAL_BYTES = GIB // 8  # So that a checkpoint stays quick.


@dataclasses.dataclass(frozen=True)
class AlphaZeroSettings(NetworkSettings):
    """Settings of AlphaZero. Each one left out comes from the game's recipe."""

    num_games: Count = setting(256)
    """Games played side by side, and so leaves in a batch."""
    rollout_steps: Count = setting(8)
    """Moves in each game between two updates."""
    simulations: Annotated[int, Range(2, 4096)] = setting(16)
    """For each move of self-play."""
    search: Algorithm = setting("gumbel")
    """Gumbel search, or PUCT as in the AlphaZero paper."""
    considered: Considered = setting(4)
    """The most moves that Gumbel search's sequential halving begins with."""
    value_scale: ValueScale = setting(0.2)
    """How far the values that Gumbel search finds outweigh the network's policy."""
    error_rate: ErrorRate = setting(0.0)
    """The mean share of self-play's moves that are errors, which search expects of the others."""
    shortcuts: bool = setting(True)
    """Whether search backs up proofs, skips forced moves and tries equal moves once."""
    solver_empties: Annotated[int, Range(0, 1000)] = setting(0)
    """Let the exact solver teach: it labels positions with up to this many places left."""
    draw_value: DrawValue = setting(0.0)
    """What a draw is worth to every seat in training. Below 0 it is a contempt factor."""
    greedy_opening: Annotated[int, Range(0, 1000)] = setting(10)
    """Each game begins with up to this many greedy moves, which vary the positions."""
    opening_samples: Annotated[int, Range(1, 100)] = setting(1)
    """Their number is the highest of this many samples, so that more games begin late."""
    network_opening: Share = setting(0.0)
    """The share of seats that pick among those moves by the network's policy, not evenly."""
    symmetric_opening: Share = setting(0.0)
    """The share of openings in which every second move mirrors the last, where greedy allows."""
    endgame_share: Share = setting(0.0)
    """The share of games that begin instead where the solver takes over, and so cost little."""
    td_lambda: Share = setting(0.5)
    """1 trains values on the game's result alone, and 0 on each position's own search."""
    buffer_size: Annotated[int, Range(1, 10**8)] = setting(50_000)
    """The latest positions, which training samples from."""
    symmetries: bool = setting(True)
    """Whether each minibatch is seen under a random symmetry of the board."""
    reuse: Annotated[float, Range(0.01, 1000)] = setting(3.0)
    """How often each position of the buffer is sampled, on average."""
    batch_size: Count = setting(256)
    """Positions in a gradient step."""
    learning_rate: LearningRate = setting(0.01)
    """At the start. It falls linearly to zero over the run."""
    weight_decay: Share = setting(0.01)
    """Decoupled, as in AdamW."""
    optimizer: Optimizer = setting("muon")
    """muon takes the network's matrices, and leaves its other weights to Adam."""
    easy_share: Share = setting(0.1)
    """Of the positions that the network already gets right, so many are trained on."""

    @property
    def opponents(self) -> tuple[str, ...]:
        return (SELF,)

    def architecture(self, planes: Planes) -> Architecture:
        return Architecture(self.network, self.width, self.layers, self.draw_value, planes)

    @staticmethod
    def largest_defaults(game: Game) -> dict[str, int]:
        """On large grids the defaults shrink to these."""
        positions = _USUAL_BYTES // _position_bytes(game)
        return {"buffer_size": positions, "num_games": max(positions // game.max_moves, 1)}

    def without_effect(self, game: Game) -> dict[str, str]:
        """The settings whose values change nothing here, each with the reason."""
        reasons = {}
        if not game.any_solver:
            reasons["solver_empties"] = f"{game.spec} has no exact solver"
        if self.search == "puct":
            reasons |= dict.fromkeys(("considered", "value_scale", "error_rate"), "search is puct")
        if not self.greedy_opening:
            names = "opening_samples", "network_opening", "symmetric_opening"
            reasons |= dict.fromkeys(names, "greedy_opening is 0")
        elif len(game.symmetries()) == 1:
            reasons["symmetric_opening"] = f"{game.spec} has no symmetries"
        if not self.solver_empties:
            reasons["endgame_share"] = "solver_empties is 0"
        return reasons

    def check(self, game: Game) -> None:
        if self.solver_empties and not self.shortcuts:
            raise InputError("the solver teaches through proofs, so solver_empties needs shortcuts")
        positions = self.buffer_size + self.num_games * game.max_moves
        if positions * _position_bytes(game) > _MAX_BYTES:
            raise InputError(
                f"{positions:,} positions would take over {_MAX_BYTES // GIB} GiB: "
                "lower buffer_size or num_games"
            )


def _position_bytes(game: Game) -> int:
    return 4 * game.state_size + 2 * game.num_actions + 4 * game.num_players
