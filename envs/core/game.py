"""`Game` and its `State`s: the checked boundary between Python and the compiled rules."""

from __future__ import annotations

import functools
import sys
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from osotrio.envs.core import header, observer
from osotrio.envs.core.calls import REFUSED
from osotrio.envs.core.header import FORFEITED, MOVER, OVER, POINTS, WINNERS
from osotrio.envs.core.parsing import apply_moves
from osotrio.envs.core.variant import Variant
from osotrio.envs.render import svg
from osotrio.envs.render.shapes import Geometry, Picture
from osotrio.util import Array, IllegalMoveError, InputError, checked, quote

_INT8 = np.dtype(np.int8)
_INT32 = np.dtype(np.int32)
# The lowest byte of each of these fields, which holds all of it.
_MOVER, _OVER, _FORFEITED, _WINNERS = (
    4 * field + 3 * (sys.byteorder == "big") for field in (MOVER, OVER, FORFEITED, WINNERS)
)


class ScoredLine(NamedTuple):
    cells: tuple[int, ...]
    seat: int | None
    """Who scored it, if the moves are known."""


class Game(Variant):
    """A game with its options fixed, from `make_game`. Any number of states can share one.

    Attributes:
        spec (str): Its name with the options that differ from the defaults.
        num_players (int): The number of seats.
        num_actions (int): Actions run from 0 to one less than this.
        observation_shape (tuple): The rows, columns and planes of an observation.
        derived_shape (tuple): The same for the derived planes alone.
    """

    def new_state(self, first_player: int = 0) -> State:
        """The empty board, with `first_player` to move."""
        state = _blank_state()
        state.calls, state.data, state.history = self.calls, bytearray(4 * self.state_size), ""
        state.first_player = self.check_seat("first_player", first_player)
        state.calls.start(self.rules, state.data, state.first_player)
        return state

    def parse_position(
        self, moves: str = "", board: str | None = None, first_player: int = 0
    ) -> State:
        """The position after some typed moves, from the start or from a typed board."""
        state = self.new_state(first_player)
        if board is not None:
            self._fill_from_board(state.array, board)
            state.moves = None
        apply_moves(self, moves, state.apply)
        return state

    def _fill_from_board(self, state: Array, text: str) -> None:
        raise InputError(f"{self.name} has no notation for boards")

    def scored_lines(self, state: State) -> list[ScoredLine]:
        """The lines of cells that have earned points."""
        return []

    def text_places(self) -> list[int]:
        """Where in `render_text` each cell's character is, for a game with such lines."""
        return []

    def render_picture(self, state: State) -> Picture:
        raise InputError(f"{self.name} has no picture")

    def geometry(self) -> Geometry:
        raise InputError(f"{self.name} has no picture")


class State:
    """A position, from `Game.new_state`. `print` shows it as text, and a notebook as a picture.

    States change, so `==` compares identity. To compare positions, use `key`.
    """

    # Users' searches clone at every node. So the position is bytes, which are quicker to copy and
    # to read than an array, and the history is a string, a character an action, which clones share.
    __slots__ = ("calls", "data", "first_player", "history")

    def __init__(
        self, game: Game, array: Array, first_player: int = 0, moves: list[int] | None = None
    ) -> None:
        is_array = isinstance(array, np.ndarray) and array.dtype == _INT32 and array.flags.carray
        if not is_array or array.shape != (getattr(game, "state_size", None),):
            raise InputError(f"{quote(array)} is no position: get a State from game.new_state()")
        self.calls = game.calls
        self.data = bytearray(array.data)
        self.first_player = first_player
        self.moves = moves

    @property
    def game(self) -> Game:
        """The game that this is a position of."""
        return self.calls.game  # type: ignore[no-any-return]

    @property
    def array(self) -> Array:
        """The position as kernels see it. Writing to it changes the state."""
        return np.frombuffer(self.data, _INT32)

    @property
    def moves(self) -> list[int] | None:
        """A new list of the actions since the start, or None for a position from elsewhere."""
        return None if self.history is None else list(map(ord, self.history))

    @moves.setter
    def moves(self, actions: list[int] | None) -> None:
        self.history = None if actions is None else "".join(map(chr, actions))

    @property
    def current_player(self) -> int:
        """The seat to move. Once the game is over, the seat that moved or forfeited last."""
        return self.data[_MOVER]

    @property
    def is_over(self) -> bool:
        """Whether the game has ended."""
        return self.data[_OVER] != 0

    def legal_actions(self) -> list[int]:
        """The mover's actions in rising order, or none once the game is over."""
        calls = self.calls
        listing = calls.legal_actions  # Python is slow to call a slot as if it were a method.
        return listing(calls.rules, self.data, calls.no_actions.copy())

    def action_mask(self) -> Array:
        """A 1 for each legal action, as int8 `(actions,)`. It is all 0 once the game is over."""
        calls = self.calls
        mask = np.zeros(calls.num_actions, _INT8)
        calls.fill_mask(calls.rules, self.data, mask)
        return mask

    def observation(self, seat: int, derived_planes: bool = False) -> Array:
        """What a seat observes, as int8 `(rows, columns, planes)`, with any derived ones last."""
        calls = self.calls
        game: Game = calls.game
        if type(seat) is not int or not 0 <= seat < game.num_players:
            seat = game.check_seat("seat", seat)
        if type(derived_planes) is not bool:
            derived_planes = checked("derived_planes", derived_planes, bool | None)
        if derived_planes:
            planes: Array = observer.observe(game, self.array[None], np.array([seat]), True)[0]
        else:
            planes = np.empty(game.observation_shape, _INT8)
            calls.observe(calls.rules, self.data, seat, planes)
        return planes

    def key(self) -> Hashable:
        """Equal for two states exactly when their positions are, whatever moves led there."""
        return self.game.rules_spec, bytes(self.data)

    def returns(self) -> list[float]:
        """Each seat's sum of rewards so far."""
        game = self.game
        return [game.calls.payoff(game.rules, self.data, seat) for seat in range(game.num_players)]

    def scores(self) -> list[int]:
        """Each seat's points: its words in OSO, and always 0 in Otrio."""
        return memoryview(self.data).cast("i")[POINTS : POINTS + self.game.num_players].tolist()

    def winners(self) -> list[int]:
        """The seats that won: none before the end or after a draw."""
        winners = self.data[_WINNERS]
        return [seat for seat in range(self.game.num_players) if winners >> seat & 1]

    @property
    def forfeiter(self) -> int | None:
        """The seat that forfeited, if one did."""
        return self.current_player if self.data[_FORFEITED] else None

    def apply(self, action: Any) -> None:
        """Play an action, or a move as people write it, in place."""
        calls = self.calls
        if type(action) is not int or action < 0 or action >= calls.num_actions:
            action = self.game.to_action(action)
        try_play = calls.try_play
        if try_play(calls.rules, self.data, action) == REFUSED:
            raise IllegalMoveError(self.refusal(action))
        if self.history is not None:
            self.history += calls.characters[action]

    def legal_action(self, move: Any) -> int:
        """The action for a move that `apply` would take. Any other raises as it would there."""
        game, action = self.game, self.game.to_action(move)
        if game.calls.try_play(game.rules, self.data.copy(), action) == REFUSED:
            raise IllegalMoveError(self.refusal(action))
        return action

    def forfeit(self) -> None:
        """The mover gives up, and the game is over."""
        if self.is_over:
            raise IllegalMoveError("nobody can forfeit: the game is over")
        header.forfeit(self.array, self.game.rivals)

    def clone(self) -> State:
        """A copy, on which moves can be tried out."""
        twin = _blank_state()
        twin.calls, twin.data = self.calls, self.data.copy()
        twin.first_player, twin.history = self.first_player, self.history
        return twin

    __copy__ = clone

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """The arguments of `State`, as every release has pickled them."""
        names = ("game", "array", "first_player", "moves")
        return None, {name: getattr(self, name) for name in names}

    def __setstate__(self, stored: tuple[None, dict[str, Any]]) -> None:
        State.__init__(self, **stored[1] | {"array": stored[1]["array"].copy()})

    def replay(self) -> Iterator[tuple[int, int, State]]:
        """Each known move: its mover, its action, and the position after it."""
        state = self.game.new_state(self.first_player)
        for action in self.moves or []:
            mover = state.current_player
            state.apply(action)
            yield mover, action, state.clone()

    def refusal(self, action: int) -> str:
        """Name an illegal action, the reason, and some legal ones."""
        game = self.game
        opening = f"{game.format_move(action)} (action {action}) is illegal"
        if self.is_over:
            return f"{opening}: the game is over"
        moves = game.list_moves(self.legal_actions())
        return f"{opening}: {game.why_illegal(self.array, action)}; legal moves are {moves}"

    @property
    def status(self) -> str:
        if not self.is_over:
            return f"player_{self.current_player} to move"
        if self.forfeiter is not None:
            return f"player_{self.forfeiter} forfeited"
        winners = " and ".join(f"player_{seat}" for seat in self.winners())
        return f"{winners} won" if winners else "a draw"

    def to_svg(self) -> str:
        """A picture of the position, as the text of an SVG file."""
        return svg.to_svg(self.game.render_picture(self), f"{self.game.spec}: {self.status}")

    def to_rgb(self) -> Array:
        """A picture as uint8 `(height, width, 3)`, of one size throughout a game."""
        from osotrio.envs.render.raster import to_image  # Most users never need Pillow.

        return np.array(to_image(self.game.render_picture(self)))

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _repr_png_(self) -> bytes:
        """A PNG too, since Jupyter shows no SVG in a notebook that came from someone else."""
        from osotrio.envs.render.raster import to_png

        return to_png(self.game.render_picture(self))

    def __str__(self) -> str:
        return f"{self.game.render_text(self.array)}\n{self.status}"

    def __repr__(self) -> str:
        return f"<State of {self.game.spec}: {self.status}>"


_blank_state = functools.partial(object.__new__, State)
"""Searches make many, and their arrays need no check."""


def after(state: State, action: int) -> State:
    child = state.clone()
    child.apply(action)
    return child
