"""Otrio's options, and its parts gathered into a `Game`."""

import dataclasses
from typing import Annotated

from osotrio.envs.core.errors import InputError
from osotrio.envs.core.game import Game
from osotrio.envs.core.header import Array
from osotrio.envs.core.kernels import Kernels
from osotrio.envs.core.options import Range
from osotrio.envs.core.symmetry import Symmetry, grid_motions
from osotrio.envs.otrio import drawing, encoding, notation, observation, rules, tactics
from osotrio.envs.otrio.rules import SIDE, SLOTS, OtrioRules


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

    def symmetries(self) -> list[Symmetry]:
        """The square's eight, times swapping small and large."""
        size_orders = (
            ([0, 1, 2], list(range(self.observation_shape[-1]))),
            ([2, 1, 0], observation.planes_with_sizes_swapped(self.rules)),
        )
        return [
            motion.symmetry(sizes, planes)
            for sizes, planes in size_orders
            for motion in grid_motions(SIDE, SIDE)
        ]

    def _parse(self, text: str) -> int:
        return notation.parse_move(text)

    def _format(self, action: int) -> str:
        return notation.format_move(action)

    def why_illegal(self, state: Array, action: int) -> str:
        return notation.why_illegal(self.rules, state, action)

    def draw_text(self, state: Array) -> str:
        return drawing.draw_text(self.rules, state)
