"""AlphaZero's settings, and each game's tuned values for them."""

import dataclasses
from typing import Annotated, Any

from osotrio.agents.neural.architecture import DrawValue, Layers, NetworkKind, Width
from osotrio.envs import Game, InputError
from osotrio.envs.core.machine import GIB
from osotrio.envs.core.options import Range

Share = Annotated[float, Range(0, 1)]

_MAX_BYTES = 4 * GIB
_USUAL_BYTES = GIB // 8  # On large grids the defaults shrink, so that a checkpoint stays quick.


@dataclasses.dataclass(frozen=True)
class AlphaZeroSettings:
    """Settings of AlphaZero. Each one left out takes the value tuned for the game."""

    network: NetworkKind | None = None
    """mlp suits small boards. conv and the cheaper pool share their weights between squares."""
    width: Width | None = None
    """Units in the first layer of an mlp, or channels a square."""
    layers: Layers | None = None
    """Hidden layers of an mlp, or residual blocks."""
    num_games: Annotated[int, Range(1, 65_536)] | None = None
    """Games played side by side, and so leaves in a batch."""
    rollout_steps: Annotated[int, Range(1, 65_536)] | None = None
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
    """What a draw is worth to every seat in training. Below 0, it keeps games sharp."""
    opening_moves: Annotated[int, Range(0, 1000)] | None = None
    """Each game begins with up to this many greedy moves, which vary the positions."""
    opening_draws: Annotated[int, Range(1, 100)] | None = None
    """Their number is the highest of this many draws, so that more games begin late."""
    imitation_steps: Annotated[int, Range(0, 100_000)] | None = None
    """Gradient steps towards greedy's moves, before self-play begins."""
    greedy_share: Share | None = None
    """Of the moves in unproven positions, so many are played by greedy instead of the search."""
    td_lambda: Share | None = None
    """1 trains values on the game's result alone, and 0 on each position's own search."""
    buffer_size: Annotated[int, Range(1, 10**8)] | None = None
    """The latest positions, which training draws from."""
    reuse: Annotated[float, Range(0.01, 1000)] | None = None
    """How often each is drawn, on average."""
    batch_size: Annotated[int, Range(1, 65_536)] | None = None
    """Positions in a gradient step."""
    learning_rate: Annotated[float, Range(1e-9, 1)] | None = None
    """AdamW's, at the start. It falls linearly to zero over the run."""
    weight_decay: Share | None = None
    """AdamW's."""


_GENERAL: dict[str, Any] = {
    "network": "mlp",
    "width": 256,
    "layers": 2,
    "num_games": 512,
    "rollout_steps": 8,
    "simulations": 32,
    "considered": 8,
    "value_scale": 0.2,
    "solver_empties": 0,
    "solver_visits": 20_000,
    "draw_value": 0.0,
    "opening_moves": 6,
    "opening_draws": 1,
    "imitation_steps": 0,
    "greedy_share": 0.0,
    "td_lambda": 0.5,
    "buffer_size": 100_000,
    "reuse": 4.0,
    "batch_size": 256,
    "learning_rate": 2e-3,
    "weight_decay": 0.01,
}
_OSO: dict[str, Any] = {
    "network": "pool",
    "width": 24,
    "num_games": 128,
    "simulations": 8,
    "considered": 4,
    "solver_empties": 18,
    "solver_visits": 50_000,
    "draw_value": -0.3,
    "greedy_share": 0.6,
    "td_lambda": 0.9,
    "imitation_steps": 150,
    "buffer_size": 50_000,
    "reuse": 3.0,
    "batch_size": 128,
    "learning_rate": 5e-3,
}
_OSO_OPENING_SHARE = 0.75


def resolve_settings(given: AlphaZeroSettings, game: Game) -> AlphaZeroSettings:
    """Fill in whatever was left out."""
    position_bytes = 4 * game.state_size + 2 * game.num_actions + 4 * game.num_players
    values = _tuned(game)
    values["buffer_size"] = min(values["buffer_size"], _USUAL_BYTES // position_bytes)
    affordable = _USUAL_BYTES // (position_bytes * game.max_moves)
    values["num_games"] = min(values["num_games"], max(affordable, 1))
    values |= {name: value for name, value in vars(given).items() if value is not None}
    positions = values["buffer_size"] + values["num_games"] * game.max_moves
    if positions * position_bytes > _MAX_BYTES:
        raise InputError(
            f"{positions:,} positions would take over {_MAX_BYTES // GIB} GiB: "
            "lower buffer_size or num_games"
        )
    return AlphaZeroSettings(**values)


def _tuned(game: Game) -> dict[str, Any]:
    if game.name != "oso":
        return dict(_GENERAL)
    opening = int(_OSO_OPENING_SHARE * game.options.rows * game.options.cols)
    return _GENERAL | _OSO | {"opening_moves": opening}
