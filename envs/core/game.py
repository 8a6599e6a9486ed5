"""`Game` and its `State`s: the checked boundary between Python and the compiled rules."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from osotrio.envs.core import header, observer
from osotrio.envs.core.calls import REFUSED
from osotrio.envs.core.header import MOVER, OVER
from osotrio.envs.core.parsing import apply_moves
from osotrio.envs.core.variant import Variant
from osotrio.envs.render import svg
from osotrio.envs.render.shapes import Geometry, Picture
from osotrio.envs.util import Array, IllegalMoveError, InputError, checked, quote

_INT8 = np.dtype(np.int8)
_INT32 = np.dtype(np.int32)


class Game(Variant):
    """A variant that makes and renders positions. Each game subclasses it."""

    def new_state(self, first_player: int = 0) -> State:
        state = object.__new__(State)  # Quicker, and this array needs no check.
        state.game, state.array, state.moves = self, np.empty(self.state_size, _INT32), []
        state.first_player = self.check_seat("first_player", first_player)
        self.calls.start(self.rules, state.array, state.first_player)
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

    def render_picture(self, state: State) -> Picture:
        raise InputError(f"{self.name} has no picture")

    def geometry(self) -> Geometry:
        raise InputError(f"{self.name} has no picture")


class State:
    """A position. Get one from `Game.new_state`; `print` shows it, and so does a notebook."""

    __slots__ = ("array", "first_player", "game", "moves")

    def __init__(
        self, game: Game, array: Array, first_player: int = 0, moves: list[int] | None = None
    ) -> None:
        is_array = isinstance(array, np.ndarray) and array.dtype == _INT32 and array.flags.carray
        if not is_array or array.shape != (getattr(game, "state_size", None),):
            raise InputError(f"{quote(array)} is no position: get a State from game.new_state()")
        self.game = game
        self.array = array
        self.first_player = first_player
        self.moves = moves
        """The actions since the start, or None for a position that came from elsewhere."""

    @property
    def current_player(self) -> int:
        """The seat to move. Once the game is over, the seat that moved or forfeited last."""
        seat: int = self.array.item(MOVER)
        return seat

    @property
    def is_over(self) -> bool:
        over: int = self.array.item(OVER)
        return over != 0

    def legal_actions(self) -> list[int]:
        return self.action_mask().nonzero()[0].tolist()

    def action_mask(self) -> Array:
        """int8 `(actions,)`, all zero once the game is over."""
        game = self.game
        mask = np.zeros(game.num_actions, _INT8)
        game.calls.fill_mask(game.rules, self.array, mask)
        return mask

    def observation(self, seat: int, derived_planes: bool = False) -> Array:
        """int8 `(rows, columns, planes)`, relative to `seat`."""
        game = self.game
        if type(seat) is not int or not 0 <= seat < game.num_players:
            seat = game.check_seat("seat", seat)
        if type(derived_planes) is not bool:
            derived_planes = checked("derived_planes", derived_planes, bool | None)
        if derived_planes:
            planes: Array = observer.observe(game, self.array[None], np.array([seat]), True)[0]
        else:
            planes = np.empty(game.observation_shape, _INT8)
            game.calls.observe(game.rules, self.array, seat, planes)
        return planes

    def key(self) -> Hashable:
        """Equal for two states exactly when their positions are, whatever moves led there."""
        return self.game.rules_spec, self.array.tobytes()

    def returns(self) -> list[float]:
        """Each seat's sum of rewards so far."""
        game = self.game
        return [game.calls.payoff(game.rules, self.array, seat) for seat in range(game.num_players)]

    def scores(self) -> list[int]:
        """Each seat's points: its words in OSO, and always 0 in Otrio."""
        first = header.POINTS
        return self.array[first : first + self.game.num_players].tolist()  # type: ignore[no-any-return]

    def winners(self) -> list[int]:
        """The seats that won: none before the end or after a draw."""
        winners = self.array.item(header.WINNERS)
        return [seat for seat in range(self.game.num_players) if winners >> seat & 1]

    @property
    def forfeiter(self) -> int | None:
        """The seat that forfeited, if one did."""
        return self.current_player if self.array.item(header.FORFEITED) else None

    def apply(self, action: Any) -> None:
        """Play an action, or a move as people write it, in place."""
        game = self.game
        if type(action) is not int or not 0 <= action < game.num_actions:
            action = game.to_action(action)
        if game.calls.try_play(game.rules, self.array, action) == REFUSED:
            raise IllegalMoveError(self.refusal(action))
        if self.moves is not None:
            self.moves.append(action)

    def legal_action(self, move: Any) -> int:
        """The action for a move that `apply` would take. Any other raises as it would there."""
        game, action = self.game, self.game.to_action(move)
        if game.calls.try_play(game.rules, self.array.copy(), action) == REFUSED:
            raise IllegalMoveError(self.refusal(action))
        return action

    def forfeit(self) -> None:
        """The mover gives up, and the game is over."""
        if self.is_over:
            raise IllegalMoveError("nobody can forfeit: the game is over")
        header.forfeit(self.array, self.game.rivals)

    def clone(self) -> State:
        twin = object.__new__(State)  # Searches clone often, and a copy needs no check.
        twin.game, twin.array, twin.first_player = self.game, self.array.copy(), self.first_player
        twin.moves = None if self.moves is None else self.moves.copy()
        return twin

    __copy__ = clone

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
        return svg.to_svg(self.game.render_picture(self), f"{self.game.spec}: {self.status}")

    def to_rgb(self) -> Array:
        """uint8 `(height, width, 3)`, of one size throughout a game."""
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


def after(state: State, action: int) -> State:
    child = state.clone()
    child.apply(action)
    return child
