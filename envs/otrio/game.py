"""Otrio's options, and its parts gathered into a `Game`."""

import dataclasses
import functools
from typing import Annotated

from osotrio.envs.core.game import Game, State
from osotrio.envs.core.kernels import Kernels
from osotrio.envs.core.lines import Lines
from osotrio.envs.core.symmetry import Symmetry, grid_motions
from osotrio.envs.core.variant import SolverFacts
from osotrio.envs.otrio import (
    coalitions,
    encoding,
    frames,
    notation,
    observation,
    picture,
    rules,
    solver,
    tactics,
)
from osotrio.envs.otrio.board_parser import fill_from_board
from osotrio.envs.otrio.lines import declare_lines
from osotrio.envs.otrio.rules import SIDE, SIZES, SLOTS, OtrioRules
from osotrio.envs.otrio.text import render_text
from osotrio.envs.render.shapes import Geometry, Picture
from osotrio.util import Array, InputError, Range
from osotrio.util.options import format_spec


@dataclasses.dataclass(frozen=True)
class OtrioOptions:
    num_players: Annotated[int, Range(2, 4)] = 2
    colors_per_player: Annotated[int, Range(1, 2)] = 1
    teams: bool = False
    ban_center: bool = False

    def __post_init__(self) -> None:
        if self.colors_per_player == 2 and self.num_players != 2:
            raise InputError(f"colors_per_player=2 needs num_players=2, not {self.num_players}")
        if self.teams and self.num_players != 4:
            raise InputError(f"teams=true needs num_players=4, not {self.num_players}")


class Otrio(Game):
    name = "otrio"
    options_class = OtrioOptions
    search_depth = 4
    kernels = Kernels(
        start=rules.start,
        is_legal=rules.is_legal,
        fill_mask=rules.fill_mask,
        play=rules.play,
        payoff=rules.payoff,
        observe=observation.observe,
        encode=encoding.encode,
        rank=tactics.rank,
        estimate=tactics.estimate,
        group_moves=tactics.group_moves,
        forced_move=tactics.forced_move,
        prove=solver.prove,
        random_action=rules.random_action,
        prove_coalition=coalitions.prove_coalition,
        least_margin=tactics.least_margin,
    )

    def __init__(self, options: OtrioOptions) -> None:
        cycle = options.num_players * options.colors_per_player
        num_colors = 2 if options.teams else cycle
        variant = OtrioRules(options.num_players, num_colors, cycle, int(options.ban_center))
        super().__init__(
            options,
            variant,
            sides=[seat % num_colors for seat in range(options.num_players)],
            grid=(SIDE, SIDE),
            num_actions=SLOTS,
            state_size=rules.STATE_SIZE,
            max_moves=SLOTS,
            observation_bounds=observation.bounds(variant),
            encoding_bounds=encoding.bounds(variant),
        )
        self.minimax_seconds = 0.085 if options.num_players == 4 else 0.015 if cycle > 2 else 0.005
        quick_from = 3 if options.colors_per_player == 2 else 0
        self.coalition_solver = SolverFacts(frames.new_solver_stack, quick_from)
        self.solver = self.coalition_solver if self.num_sides == 2 else None

    @functools.cached_property
    def model_spec(self) -> str:
        """Two teams play the game of two players."""
        if not self.options.teams:
            return self.spec
        return format_spec(self.name, OtrioOptions(ban_center=self.options.ban_center))

    def symmetries(self) -> list[Symmetry]:
        """The square's eight, times swapping small and large."""
        plain, derived = self.observation_shape[-1], self.derived_shape[-1]
        kept = (range(SIZES), range(plain), range(derived))
        swapped = (
            _sizes_swapped(SIZES),
            [*_sizes_swapped(plain - self.rules.cycle), *range(plain - self.rules.cycle, plain)],
            _sizes_swapped(derived),
        )
        motions = list(grid_motions(SIDE, SIDE))
        return [motion.symmetry(*orders) for orders in (kept, swapped) for motion in motions]

    def lines(self, is_derived: bool) -> Lines:
        return declare_lines((encoding if is_derived else observation).slot_planes(self.rules))

    def why_no_solver(self) -> str:
        return (
            "with three or four sides, a player who cannot win still chooses who does, "
            "so a position has no one value; can_force_win says who can force a win"
        )

    def _parse(self, text: str) -> int:
        return notation.parse_move(text)

    def _format(self, action: int) -> str:
        return notation.format_move(action)

    def _fill_from_board(self, state: Array, text: str) -> None:
        fill_from_board(self.rules, state, text)

    def why_illegal(self, state: Array, action: int) -> str:
        return notation.why_illegal(self.rules, state, action)

    def render_text(self, state: Array) -> str:
        return render_text(self.rules, state)

    def render_picture(self, state: State) -> Picture:
        return picture.render_picture(self.rules, state)

    def geometry(self) -> Geometry:
        return picture.GEOMETRY


def _sizes_swapped(count: int) -> list[int]:
    """Where each goes when small and large trade places, of planes that come three at a time."""
    return [first + size for first in range(0, count, SIZES) for size in reversed(range(SIZES))]
