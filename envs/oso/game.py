"""OSO's options, and its parts gathered into a `Game`."""

import dataclasses
import functools
from typing import Annotated, Literal

import numpy as np

from osotrio.envs.core.controls import Controls, controls_for
from osotrio.envs.core.game import Game, ScoredLine, State
from osotrio.envs.core.kernels import Kernels
from osotrio.envs.core.lines import Lines
from osotrio.envs.core.symmetry import GridMotion, Symmetry, grid_motions
from osotrio.envs.core.variant import SolverFacts
from osotrio.envs.oso import board, encoding, notation, observation, picture, rules, solver, tactics
from osotrio.envs.oso.board import LETTERS, WORD_LENGTH, OsoRules
from osotrio.envs.oso.board_parser import fill_from_board
from osotrio.envs.oso.controls import ManualClaims
from osotrio.envs.oso.lines import declare_lines
from osotrio.envs.oso.text import render_text, text_places
from osotrio.envs.oso.words import scored_words
from osotrio.envs.render.shapes import Geometry, Picture
from osotrio.util import Array, InputError, Range
from osotrio.util.options import format_spec

_QUICK_SQUARES = 20
_PERFECT_SQUARES = 18  # On 4×5, choosing among the first moves can take over five seconds.


@dataclasses.dataclass(frozen=True)
class OsoOptions:
    rows: Annotated[int, Range(1, 26)] = 8
    cols: Annotated[int, Range(1, 26)] = 8
    diagonals: bool = False
    claims: Literal["auto", "manual"] = "auto"
    first_word_wins: bool = False
    reward: Literal["outcome", "points"] = "outcome"

    def __post_init__(self) -> None:
        if max(self.rows, self.cols) < WORD_LENGTH:
            raise InputError(
                f"no word fits a {self.rows}x{self.cols} grid: rows or cols must be at least 3"
            )
        if self.first_word_wins and (self.claims, self.reward) != ("auto", "outcome"):
            raise InputError("first_word_wins=true needs claims=auto and reward=outcome")


class Oso(Game):
    name = "oso"
    options_class = OsoOptions
    search_depth = 2
    has_chains = True
    has_points = True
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
        rerank=tactics.rerank,
        random_action=rules.random_action,
        least_margin=tactics.least_margin,
    )

    def __init__(self, options: OsoOptions) -> None:
        variant = OsoRules(
            rows=options.rows,
            cols=options.cols,
            directions=4 if options.diagonals else 2,
            manual=int(options.claims == "manual"),
            first_word_wins=int(options.first_word_wins),
            pays_points=int(options.reward == "points"),
        )
        cells = board.num_cells(variant)
        super().__init__(
            options,
            variant,
            sides=range(rules.NUM_PLAYERS),
            grid=(options.rows, options.cols),
            num_actions=rules.pass_action(variant) + variant.manual,
            state_size=board.first_mark(variant) + board.num_marks(variant),
            # With manual claims, a pass can follow each letter and each word can be circled.
            max_moves=cells + variant.manual * (cells + board.num_places(variant)),
            observation_bounds=observation.bounds(variant),
            encoding_bounds=encoding.bounds(variant),
        )
        self.scratch_size = encoding.scratch_size(variant)
        if not variant.manual:
            self.solver = SolverFacts(
                new_stack=functools.partial(solver.new_solver_stack, variant),
                quick_from=max(cells - _QUICK_SQUARES, 0),
                solves_whole_games=cells <= _PERFECT_SQUARES,
                limit=solver.LIMIT_IN_WORDS,
            )
        has_long_turns = options.diagonals or variant.manual
        self.minimax_seconds = min(0.04 * (cells / 64) ** 2.5 * (20 if has_long_turns else 1), 3)
        self.max_margin = 1 if options.first_word_wins else board.num_places(variant)
        self.pays_margin = bool(variant.pays_points)

    @functools.cached_property
    def rules_spec(self) -> str:
        return format_spec(self.name, dataclasses.replace(self.options, reward="outcome"))

    @functools.cached_property
    def model_spec(self) -> str:
        usual = {"rows": OsoOptions.rows, "cols": OsoOptions.cols}
        return format_spec(self.name, dataclasses.replace(self.options, reward="outcome", **usual))

    @property
    def with_auto_claims(self) -> Game:
        return Oso(dataclasses.replace(self.options, claims="auto")) if self.rules.manual else self

    def symmetries(self) -> list[Symmetry]:
        """Eight on a square grid, four on an oblong, two on a single row or column."""
        return [self._symmetry(motion) for motion in grid_motions(self.rules.rows, self.rules.cols)]

    def _symmetry(self, motion: GridMotion) -> Symmetry:
        straight = [1, 0] if motion.transpose else [0, 1]
        diagonal = [3, 2] if motion.flip_rows != motion.flip_cols else [2, 3]
        directions = (straight + diagonal)[: self.rules.directions]
        circles = [LETTERS + direction for direction in directions if self.rules.manual]
        plain, derived = (
            observation.planes_with_directions_moved(self.rules, shape[-1], directions)
            for shape in (self.observation_shape, self.derived_shape)
        )
        return motion.symmetry([*range(LETTERS), *circles], plain, derived, self.rules.manual)

    def lines(self, is_derived: bool) -> Lines | None:
        """None with manual claims, where circling and passing are moves on no square."""
        shape = self.derived_shape if is_derived else self.observation_shape
        return None if self.rules.manual else declare_lines(self.rules, shape[-1])

    def placements(self, state: Array) -> Array:
        squares = state[board.SQUARES :][: board.num_cells(self.rules)]
        return np.flatnonzero(squares == np.arange(LETTERS)[:, None])

    def why_no_solver(self) -> str:
        return (
            "with claims=manual a player may leave words open, which the solver does not model; "
            "use claims=auto"
        )

    def _parse(self, text: str) -> int:
        return notation.parse_move(self.rules, text)

    def _format(self, action: int) -> str:
        return notation.format_move(self.rules, action)

    def _fill_from_board(self, state: Array, text: str) -> None:
        fill_from_board(self.rules, state, text)

    def why_illegal(self, state: Array, action: int) -> str:
        return notation.why_illegal(self.rules, state, action)

    def render_text(self, state: Array) -> str:
        return render_text(self.rules, state)

    def scored_lines(self, state: State) -> list[ScoredLine]:
        return scored_words(self.rules, state)

    def text_places(self) -> list[int]:
        return text_places(self.rules)

    def render_picture(self, state: State) -> Picture:
        return picture.render_picture(self.rules, state)

    def geometry(self) -> Geometry:
        return picture.geometry(self.rules)


@controls_for.register
def _controls(game: Oso) -> Controls:
    return ManualClaims(game) if game.rules.manual else Controls(game)
