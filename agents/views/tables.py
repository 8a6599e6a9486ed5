"""The engine of every single-agent view: many games, in each of which a learner holds one seat."""

import time
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from osotrio.agents.agent import Agent
from osotrio.agents.factory import Player
from osotrio.agents.views.lineup import DrawnLineup, Lineup
from osotrio.envs import Game, IllegalMoveError, State
from osotrio.envs.batch import check_actions, checked_size, play_or_forfeit
from osotrio.envs.core import chance, kernels, observer
from osotrio.envs.core.compiled import entry_point
from osotrio.envs.core.header import FORFEITED, MOVER, OVER, PLACED, SCORES, WINNERS, Array, forfeit
from osotrio.envs.core.kernels import Rules
from osotrio.envs.core.options import Range, Seed, checked
from osotrio.envs.core.referee import Clock, FirstPlayer, Illegal, Referee, checked_seat_rule
from osotrio.envs.core.registry import game_for_env

Observation = dict[str, Array]
INFO_KEYS = ("winner", "score", "forfeit", "seat")

_StepLimit = Annotated[int, Range(1, 10**18)]
_LATE = -1  # In place of an action.
_STARTER, _PLAYED, _FIRST_MOVE = range(3)  # A row of the moves, which pictures need.
_NO_LIMIT = 2**62
_NOTHING = np.empty(0, np.int64)
_UNMASKED = (
    "an illegal action forfeited the game. Choose among the actions in the mask, which is "
    'observation["action_mask"] and action_masks(), as MaskablePPO and MaskableEvalCallback do'
)


class Tables:
    """Each row has its own stream of chance, so its games do not depend on the other rows."""

    def __init__(
        self,
        game: Game | str,
        count: int,
        *,
        opponent: Player = "random",
        seat: FirstPlayer = "random",
        first_player: FirstPlayer = 0,
        illegal: Illegal = "forfeit",
        move_seconds: float | None = None,
        clock: Clock = time.monotonic,
        derived_planes: bool = False,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self.game = game = game_for_env(game, options, Tables)
        self.derived_planes: bool = checked("derived_planes", derived_planes, bool)
        count = checked_size("num_envs", count, game, self.derived_planes)
        self._seat_rules = [
            checked_seat_rule(game, "seat", seat),
            checked_seat_rule(game, "first_player", first_player),
        ]
        self._most_steps = checked("max_episode_steps", max_episode_steps, _StepLimit | None)
        self.referee = Referee(move_seconds, illegal, clock)
        self.opponents = DrawnLineup(game, count, opponent, self.derived_planes)
        self.lineup: Lineup = self.opponents
        self.rows = np.arange(count)
        self.states = np.zeros((count, game.state_size), np.int32)
        self.seats = np.zeros(count, np.int64)
        self.streams = np.random.default_rng().integers(2**62, size=count)
        self.unpaid = np.zeros(count)
        """The learner's rewards that it has not been told of."""
        self.lengths = np.zeros(count, np.int64)
        """The learner's steps in each episode."""
        self.returns = np.zeros(count)
        """Its rewards in them."""
        self.has_ended = np.zeros(count, np.bool_)
        """Whether the learner was told that the episode is over."""
        self._moves = np.zeros((count, _FIRST_MOVE + game.max_moves), np.int16)
        self._games_dealt = np.zeros(count, np.int64)
        self._openings = np.stack([game.new_state(seat).array for seat in range(game.num_players)])
        self._has_begun = False
        self._has_warned = False
        # Compile now, not on the first move's clock.
        self._play(_NOTHING, _NOTHING)
        self._refuse_bad(_NOTHING, _NOTHING)
        self.observe(_NOTHING)
        self.infos()

    def seed(self, row: int, seed: int | None) -> None:
        """None lets the row's stream run on."""
        if seed is not None:
            self.streams[row] = chance.new_stream(checked("seed", seed, Seed))
            self._games_dealt[row] = 0

    def deal(self, rows: Array, opening: Callable[[Array], Array] | None = None) -> None:
        """Begin new games, and play them up to the learner's turn. `opening` may advance them."""
        if not len(rows):
            return
        draws = chance.draws(self.streams, rows, 2 + self.game.num_players)
        self.seats[rows], starters = (
            self._pick_seats(rule, rows, draws[:, column])
            for column, rule in enumerate(self._seat_rules)
        )
        self.lineup.draw(rows, draws[:, 2:])
        states = self._openings[starters]
        self.states[rows] = opening(states) if opening else states
        self.unpaid[rows] = self.lengths[rows] = self._moves[rows, _PLAYED] = 0
        self.returns[rows], self.has_ended[rows] = 0, False
        self._moves[rows, _STARTER] = starters
        self._games_dealt[rows] += 1
        self._has_begun = self._has_begun or bool(self._games_dealt.all())
        self._let_opponents_move(rows)

    def step(self, rows: Array, actions: Array) -> Array:
        """Play the learner's moves and all up to its next. Returns all its rewards meanwhile.

        A game that an opponent forfeited before the learner's first move only pays its reward.
        """
        self.require_begun()
        is_live = self.states[rows, OVER] == 0
        live, actions = rows[is_live], actions[is_live]
        if (self.states[live, MOVER] != self.seats[live]).any():
            raise RuntimeError("an opponent failed in the middle of its turn: call reset()")
        self._refuse_bad(live, actions)
        if self.referee.is_late():
            actions = np.full_like(actions, _LATE)
        if self._play(live, actions):
            self._warn(_UNMASKED)
        self._let_opponents_move(live)
        rewards = self.unpaid[rows]
        self.unpaid[rows] = 0
        self.lengths[rows] += 1
        self.returns[rows] += rewards
        return rewards

    @property
    def over(self) -> Array:
        return np.asarray(self.states[:, OVER] != 0)

    @property
    def truncated(self) -> Array:
        """As in Gymnasium's `TimeLimit`, a game that ends on its last step is truncated too."""
        return self.lengths >= (self._most_steps or _NO_LIMIT)

    def observe(self, rows: Array | slice = slice(None)) -> Observation:
        states = self.states[rows]
        return {
            "observation": observer.observe(
                self.game, states, self.seats[rows], self.derived_planes
            ),
            "action_mask": observer.action_masks(self.game, states),
        }

    def masks(self, rows: Array | slice = slice(None)) -> Array:
        self.require_begun()
        return observer.action_masks(self.game, self.states[rows]).view(np.bool_)

    def infos(self, rows: Array | slice = slice(None)) -> Array:
        """`(rows, INFO_KEYS)`, for the learner."""
        seats = self.seats[rows]
        infos = np.empty((len(seats), len(INFO_KEYS)), np.int64)
        _fill_infos(self.states[rows], seats, infos)
        return infos

    def state(self, row: int) -> State:
        self.require_begun()
        starter, played, *moves = self._moves[row].tolist()
        state = State(self.game, self.states[row].copy(), starter, moves[:played])
        if played < state.array[PLACED]:  # It began from an opening.
            state.moves = None
        return state

    def require_begun(self) -> None:
        if not self._has_begun:
            raise RuntimeError("call reset() first: no game has begun")

    def _pick_seats(self, rule: int | str, rows: Array, draws: Array) -> Array:
        if rule == "random":
            return (draws * self.game.num_players).astype(np.int64)
        if rule == "alternate":
            return np.asarray(self._games_dealt[rows] % self.game.num_players)
        return np.full(len(rows), rule)

    def _let_opponents_move(self, rows: Array) -> None:
        rows = rows.copy()
        while len(rows := rows[: _keep_opposed(self.states, self.seats, rows)]):
            for agent, group in self.lineup.groups(rows, self.states[rows, MOVER]):
                is_timed = self.referee.move_seconds is not None
                for part in group[:, None] if is_timed else [group]:
                    self._let_move(agent, part)

    def _let_move(self, agent: Agent, rows: Array) -> None:
        draws = chance.draws(self.streams, rows, 1).ravel()
        self.referee.start_clock()
        try:
            actions = agent.choose_rows(self.states[rows], draws)
            self._refuse_bad(rows, actions)
        except IllegalMoveError as error:
            raise IllegalMoveError(f"the opponent {agent.name}: {error}") from None
        if self.referee.is_late():
            actions = np.full_like(actions, _LATE)
        if self._play(rows, actions):
            self._warn(f"the opponent {agent.name} forfeited a game by an illegal action")

    def _refuse_bad(self, rows: Array, actions: Array) -> None:
        check_actions(self.game, self.states, rows, actions, self.referee.forfeits_illegal)

    def _play(self, rows: Array, actions: Array) -> bool:
        game = self.game
        return _play_rows(
            game.rules,
            game.rivals,
            self.states,
            self.seats,
            self.unpaid,
            self._moves,
            rows,
            actions,
        )

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(message, stacklevel=4)


@entry_point
def _play_rows(
    rules: Rules,
    rivals: Array,
    states: Array,
    seats: Array,
    unpaid: Array,
    moves: Array,
    rows: Array,
    actions: Array,
) -> bool:
    """True if some action was illegal."""
    any_illegal = False
    for index in range(len(rows)):
        row = rows[index]
        state = states[row]
        before = kernels.payoff(rules, state, seats[row])
        if actions[index] == _LATE:
            forfeit(state, rivals)
        else:
            play_or_forfeit(rules, rivals, state, actions[index])
            any_illegal |= state[FORFEITED] != 0
        if not state[FORFEITED]:
            moves[row, _FIRST_MOVE + moves[row, _PLAYED]] = actions[index]
            moves[row, _PLAYED] += 1
        unpaid[row] += kernels.payoff(rules, state, seats[row]) - before
    return any_illegal


@entry_point
def _keep_opposed(states: Array, seats: Array, rows: Array) -> int:
    """Move the rows on which an opponent is to move to the front, and count them."""
    count = 0
    for row in rows:
        rows[count] = row
        count += not states[row, OVER] and states[row, MOVER] != seats[row]
    return count


@entry_point
def _fill_infos(states: Array, seats: Array, infos: Array) -> None:
    for row in range(len(states)):
        state, seat = states[row], seats[row]
        infos[row, 0] = state[WINNERS] >> seat & 1
        infos[row, 1] = state[SCORES + seat]
        infos[row, 2] = state[FORFEITED] != 0 and state[MOVER] == seat
        infos[row, 3] = seat
