"""`State`: one position, and the checked boundary between Python and the compiled rules."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from osotrio.envs.core import header, kernels
from osotrio.envs.core.compiled import entry_point
from osotrio.envs.core.errors import IllegalMoveError
from osotrio.envs.core.header import MOVER, OVER, Array
from osotrio.envs.core.kernels import Rules

if TYPE_CHECKING:
    from osotrio.envs.core.game import Game

_MOVES_SUGGESTED = 6


class State:
    """A position. Get one from `Game.new_state`; `print` draws it."""

    __slots__ = ("array", "game")

    def __init__(self, game: Game, array: Array) -> None:
        self.game = game
        self.array = array

    @classmethod
    def start(cls, game: Game, first_player: int) -> State:
        array = np.empty(game.state_size, np.int32)
        _start(game.rules, array, first_player)
        return cls(game, array)

    @property
    def current_player(self) -> int:
        """The seat to move. Once the game is over, the seat that moved or forfeited last."""
        return int(self.array.item(MOVER))

    @property
    def is_over(self) -> bool:
        return bool(self.array.item(OVER))

    def legal_actions(self) -> list[int]:
        return self.action_mask().nonzero()[0].tolist()

    def action_mask(self) -> Array:
        """int8 `(actions,)`, all zero once the game is over."""
        mask = np.zeros(self.game.num_actions, np.int8)
        _fill_mask(self.game.rules, self.array, mask)
        return mask

    def observation(self, seat: int) -> Array:
        """int8 `(rows, columns, planes)`, relative to `seat`."""
        game = self.game
        planes = np.empty(game.observation_shape, np.int8)
        _observe(game.rules, self.array, game.check_seat("seat", seat), planes.ravel())
        return planes

    def returns(self) -> list[float]:
        """Each seat's sum of rewards so far."""
        payoffs = np.empty(self.game.num_players)
        _fill_payoffs(self.game.rules, self.array, payoffs)
        return payoffs.tolist()

    def scores(self) -> list[int]:
        """Each seat's points: its words in OSO, and always 0 in Otrio."""
        first = header.SCORES
        return self.array[first : first + self.game.num_players].tolist()  # type: ignore[no-any-return]

    def winners(self) -> list[int]:
        """The seats that won: none before the end or after a draw."""
        return [seat for seat in range(self.game.num_players) if header.has_won(self.array, seat)]

    @property
    def forfeiter(self) -> int | None:
        """The seat that forfeited, if one did."""
        return self.current_player if self.array.item(header.FORFEITED) else None

    def apply(self, action: Any) -> None:
        """Play an action, or a move as people write it, in place."""
        game = self.game
        if type(action) is not int or not 0 <= action < game.num_actions:
            action = game.to_action(action)
        if not _try_play(game.rules, self.array, action):
            raise IllegalMoveError(self.refusal(action))

    def forfeit(self) -> None:
        """The mover gives up, and the game is over."""
        if self.is_over:
            raise IllegalMoveError("nobody can forfeit: the game is over")
        header.forfeit(self.array, self.game.rivals)

    def clone(self) -> State:
        return State(self.game, self.array.copy())

    __copy__ = clone

    def refusal(self, action: int) -> str:
        """Name an illegal action, the reason, and some legal ones."""
        game = self.game
        opening = f"{game.format_move(action)} (action {action}) is illegal"
        if self.is_over:
            return f"{opening}: the game is over"
        legal = self.legal_actions()
        moves = ", ".join(game.format_move(move) for move in legal[:_MOVES_SUGGESTED])
        more = f" and {len(legal) - _MOVES_SUGGESTED} more" * (len(legal) > _MOVES_SUGGESTED)
        return f"{opening}: {game.why_illegal(self.array, action)}; legal moves are {moves}{more}"

    def _status(self) -> str:
        if not self.is_over:
            return f"player_{self.current_player} to move"
        if self.forfeiter is not None:
            return f"player_{self.forfeiter} forfeited"
        winners = " and ".join(f"player_{seat}" for seat in self.winners())
        return f"{winners} won" if winners else "a draw"

    def __str__(self) -> str:
        return f"{self.game.draw_text(self.array)}\n{self._status()}"

    def __repr__(self) -> str:
        return f"<State of {self.game.spec}: {self._status()}>"


@entry_point
def _start(rules: Rules, state: Array, first_player: int) -> None:
    kernels.start(rules, state, first_player)


@entry_point
def _fill_mask(rules: Rules, state: Array, mask: Array) -> None:
    if not state[OVER]:
        kernels.fill_mask(rules, state, mask)


@entry_point
def _observe(rules: Rules, state: Array, seat: int, planes: Array) -> None:
    kernels.observe(rules, state, seat, planes)


@entry_point
def _fill_payoffs(rules: Rules, state: Array, payoffs: Array) -> None:
    for seat in range(len(payoffs)):
        payoffs[seat] = kernels.payoff(rules, state, seat)


@entry_point
def _try_play(rules: Rules, state: Array, action: int) -> bool:
    if state[OVER] or not kernels.is_legal(rules, state, action):
        return False
    kernels.play(rules, state, action)
    return True
