"""`Variant`: the facts, kernels and notation of a game, which need no `State`."""

import abc
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from osotrio.envs.core.calls import Calls
from osotrio.envs.core.kernels import Kernels, Rules, register_kernels
from osotrio.envs.core.lines import Lines
from osotrio.envs.core.symmetry import Symmetry
from osotrio.util import Array, IllegalMoveError, Range, checked, quote
from osotrio.util.options import format_spec

PlaneBounds = Sequence[tuple[int, int]]

_MOVES_LISTED = 6
_USUAL_ACTIONS = (int, np.int64)


class SolverFacts(NamedTuple):
    """What generic code needs to know of an exact solver."""

    new_stack: Callable[[], Array]
    """Makes what its kernel needs beside its table."""
    quick_from: int = 0
    """From this many pieces on the board, a position is solved in about a second at most."""
    solves_whole_games: bool = True
    """Whether, with any book, every move from the first on is solved within seconds."""
    limit: str = ""
    """What makes a position too large for it."""


class Variant(abc.ABC):
    """A game with its options fixed. It never changes, so any number of states can share it."""

    name: ClassVar[str]
    options_class: ClassVar[type]
    kernels: ClassVar[Kernels]
    encoding_version: ClassVar[int] = 1
    """Of the planes that `kernels.encode` writes. Saved models record it."""
    scratch_size = 0
    """The spare int64s that `kernels.encode` needs."""
    search_depth: ClassVar[int] = 4
    """Minimax's default."""
    minimax_seconds = 0.1
    """Roughly what it thinks in one game, at most. It sets the size of a run's evaluation."""
    has_chains: ClassVar[bool] = False
    """Whether a move can earn another, so that one turn may be long."""
    solver: SolverFacts | None = None
    """Of `kernels.prove`, which gives a position's value between two sides."""
    coalition_solver: SolverFacts | None = None
    """Of `kernels.prove_coalition`, which says who can force a win among any number of sides."""
    has_points = False
    """Whether moves score on the way to the result."""
    max_margin = 1
    """The most that a side can win by."""
    pays_margin = False
    """Whether the returns are that margin, and not only its sign."""

    def __init__(
        self,
        options: Any,
        rules: Rules,
        *,
        sides: Sequence[int],
        grid: tuple[int, int],
        num_actions: int,
        state_size: int,
        max_moves: int,
        observation_bounds: PlaneBounds,
        encoding_bounds: PlaneBounds,
    ) -> None:
        """`sides` gives each seat's side; the bounds are a (lowest, highest) pair a plane."""
        register_kernels(type(rules), self.kernels)
        self.options = options
        self.rules = rules
        self.spec = format_spec(self.name, options)
        self.sides = tuple(sides)
        self.num_players = len(sides)
        self.num_sides = len(set(sides))
        self.loss_value = -1 / (self.num_sides - 1)
        """The outcome for a seat when another side wins."""
        self.num_actions = num_actions
        self.state_size = state_size
        self.max_moves = max_moves
        self.observation_shape = (*grid, len(observation_bounds))
        self.derived_shape = (*grid, len(encoding_bounds))
        self.both_shape = (*grid, len(observation_bounds) + len(encoding_bounds))
        self.rivals = np.array(
            [sum(1 << seat for seat, other in enumerate(sides) if other != side) for side in sides]
        )
        self._observation_bounds = observation_bounds
        self._encoding_bounds = encoding_bounds

    @property
    def any_solver(self) -> SolverFacts | None:
        """The one that a search may ask: among more than two sides, for wins forced alone."""
        return self.solver or self.coalition_solver

    @functools.cached_property
    def rules_spec(self) -> str:
        """The spec without the options that change only the rewards."""
        return self.spec

    @functools.cached_property
    def model_spec(self) -> str:
        """Variants that share it can share a model, as those of one game on any grid do."""
        return self.rules_spec

    @property
    def with_auto_claims(self) -> Any:
        """The game of players who claim every word. Its actions and state begin this one's."""
        return self

    @functools.cached_property
    def calls(self) -> Calls:
        """The entry points for one position. The first use compiles or loads them."""
        return Calls(self)

    @functools.cached_property
    def move_names(self) -> tuple[str, ...]:
        return tuple(map(self._format, range(self.num_actions)))

    def parse_move(self, text: str) -> int:
        """The action for a move as people write it."""
        if not isinstance(text, str):
            raise IllegalMoveError(f"a written move is text, not {quote(text)}")
        return self._parse(text)

    def format_move(self, action: int) -> str:
        """An action as people write it, such as `Mb2`."""
        return self.move_names[self.to_action(action)]

    def list_moves(self, actions: Sequence[int]) -> str:
        """The first few as people write them, and how many more there are."""
        listed, more = actions[:_MOVES_LISTED], len(actions) - _MOVES_LISTED
        return ", ".join(map(self.format_move, listed)) + (f" and {more} more" if more > 0 else "")

    def to_action(self, move: Any) -> int:
        """The action for an integer, a one-element array or tensor, or a written move."""
        if type(move) in _USUAL_ACTIONS and 0 <= (action := int(move)) < self.num_actions:
            return action
        if isinstance(move, str):
            return self._parse(move)
        try:
            is_wrapped = hasattr(move, "item") and not isinstance(move, np.integer)
            number = move.item() if is_wrapped else move
            action = -1 if isinstance(number, bool) else operator.index(number)
        except (TypeError, ValueError, RuntimeError):
            action = -1
        if not 0 <= action < self.num_actions:
            raise IllegalMoveError(
                f"{quote(move)} is not an action: give a whole number from 0 to "
                f"{self.num_actions - 1}, or a move such as {self._format(0)}"
            )
        return action

    def check_seat(self, name: str, seat: Any) -> int:
        if type(seat) is int and 0 <= seat < self.num_players:
            return seat
        return int(checked(name, seat, Annotated[int, Range(0, self.num_players - 1)]))

    def observation_box(self, derived_planes: bool = False) -> Box:
        derived = self._encoding_bounds if derived_planes else []
        return _box(self.observation_shape[:2], [*self._observation_bounds, *derived])

    def encoding_box(self) -> Box:
        return _box(self.observation_shape[:2], self._encoding_bounds)

    def symmetries(self) -> list[Symmetry]:
        """Every symmetry of this variant, the identity first."""
        rows, cols, planes = self.observation_shape
        cells, derived = np.arange(rows * cols).reshape(rows, cols), self.derived_shape[-1]
        return [Symmetry(np.arange(self.num_actions), cells, np.arange(planes), np.arange(derived))]

    def lines(self, is_derived: bool) -> Lines | None:
        """For the `lines` network, on the derived or the plain planes. None if it cannot play."""
        return None

    def placements(self, state: Array) -> Array | None:
        """The actions whose pieces are on the board. None if pieces have owners."""
        return None

    def why_no_solver(self) -> str:
        """The reason, for a message, that `solver` is None."""
        return "it has no solver"

    @abc.abstractmethod
    def _parse(self, text: str) -> int: ...

    @abc.abstractmethod
    def _format(self, action: int) -> str: ...

    @abc.abstractmethod
    def why_illegal(self, state: Array, action: int) -> str:
        """The reason, as a clause, that an unfinished game refuses an action in range."""

    @abc.abstractmethod
    def render_text(self, state: Array) -> str:
        """The board as lines of text, without the line that says whose turn it is."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.options,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Variant) and self.spec == other.spec

    def __hash__(self) -> int:
        return hash(self.spec)

    def __repr__(self) -> str:
        return f"make_game({self.spec!r})"


def _box(grid: tuple[int, ...], bounds: PlaneBounds) -> Box:
    shape = (*grid, len(bounds))
    low, high = (np.broadcast_to(edge, shape) for edge in np.array(bounds, np.int8).T)
    return Box(low.copy(), high.copy(), dtype=np.int8)
