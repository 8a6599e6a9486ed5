"""The engine of every single-agent view: many games, in each of which a learner holds one seat."""

import time
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from osotrio.agents.arena.loop import Arena, Foul
from osotrio.agents.gym.opponents import Opponents, SampledOpponents
from osotrio.agents.players.agent import ArrayAdapter, are_legal, move_method, one_each
from osotrio.agents.players.factory import Player
from osotrio.envs import Game, State
from osotrio.envs.batch import check_actions, checked_size, play_or_forfeit
from osotrio.envs.core import Rules, kernels, observer
from osotrio.envs.core.header import FORFEITED, MOVER, OVER, POINTS, WINNERS, forfeit
from osotrio.envs.core.referee import Clock, FirstPlayer, Illegal, Referee, checked_seat_rule
from osotrio.envs.core.registry import game_for_env
from osotrio.envs.core.starts import checked_starts
from osotrio.envs.util import Array, Range, Seed, checked, entry_point, streams

Observation = dict[str, Array]
INFO_KEYS = ("winner", "score", "forfeit", "seat")

_StepLimit = Annotated[int, Range(1, 10**18)]
_FORFEIT = -1  # In place of an action.
_STARTER, _PLAYED, _FIRST_MOVE = range(3)  # A row of the histories.
_UNKNOWN = -1  # In place of the starter, for a game whose first moves are not known.
_NO_LIMIT = 2**62
_NOTHING = np.empty(0, np.int64)
_UNMASKED = (
    "an illegal action forfeited the game. Choose among the actions in the mask, which is "
    'observation["action_mask"] and action_masks(), as MaskablePPO and MaskableEvalCallback do'
)


class SingleAgentBatch:
    """The games and their opponents. Each row has its own random stream."""

    def __init__(
        self,
        game: Game | str,
        count: int,
        *,
        opponent: Player = "random",
        seat: FirstPlayer | None = None,
        starts: Sequence[State] | None = None,
        first_player: FirstPlayer = 0,
        illegal: Illegal = "forfeit",
        move_seconds: float | None = None,
        clock: Clock = time.monotonic,
        derived_planes: bool = False,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self.game = game = game_for_env(game, options, SingleAgentBatch)
        self.derived_planes: bool = checked("derived_planes", derived_planes, bool)
        count = checked_size("num_envs", count, game, self.derived_planes)
        self._seat_rules = [
            checked_seat_rule(game, "seat", "random" if seat is None else seat),
            checked_seat_rule(game, "first_player", first_player),
        ]
        self._seat_follows_start = seat is None
        self._most_steps = checked("max_episode_steps", max_episode_steps, _StepLimit | None)
        self.referee = Referee(move_seconds, illegal, clock)
        self._arena = Arena(self.referee)
        self.opponents = SampledOpponents(game, count, opponent, self.derived_planes)
        self.opponents_in_play: Opponents = self.opponents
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
        self.histories = np.zeros((count, _FIRST_MOVE + game.max_moves), np.int16)
        self._episodes = np.zeros(count, np.int64)
        self._has_starts = starts is not None
        if starts is None:
            starts = list(map(game.new_state, range(game.num_players)))
        else:
            starts = checked_starts(game, "starts", starts, first_player)
        self._starts = np.stack([state.array for state in starts])
        self._start_histories = np.stack(list(map(self._history_of, starts)))
        self._has_begun = False
        self._has_warned = False
        self._warm_up()

    def _warm_up(self) -> None:
        self._play(_NOTHING, _NOTHING)
        check_actions(self.game, self.states, _NOTHING, _NOTHING, forfeits=False)
        self.observe(_NOTHING)
        self.infos()

    def seed(self, row: int, seed: int | None) -> None:
        """Restart a row's random stream. None lets it run on."""
        if seed is not None:
            self.streams[row] = streams.new_stream(checked("seed", seed, Seed))
            self._episodes[row] = 0

    def reset_rows(
        self,
        rows: Array,
        given: Sequence[State | None] = (),
        opening: Callable[[Array], Array] | None = None,
    ) -> None:
        """Begin new games, and play them up to the learner's turn.

        `given` has a checked position, or None, for each of the rows. `opening` advances state
        arrays in place, and returns their moves, padded with -1.
        """
        if not len(rows):
            return
        samples = streams.samples(self.streams, rows, 2 + self.game.num_players)
        (seat_rule, starter_rule), episodes = self._seat_rules, self._episodes[rows]
        self.seats[rows] = self._pick_seats(seat_rule, episodes, samples[:, 0])
        if seat_rule == "alternate":  # In step, the two would always be the same seat.
            episodes //= self.game.num_players
        if self._has_starts:
            starts = (samples[:, 1] * len(self._starts)).astype(np.int64)
        else:
            starts = self._pick_seats(starter_rule, episodes, samples[:, 1])
        self.opponents_in_play.assign(rows, samples[:, 2:])
        self.states[rows] = self._starts[starts]
        self.histories[rows] = self._start_histories[starts]
        if opening:
            self._open(rows, opening)
        for row, state in zip(rows, given, strict=False):
            if state is not None:
                self._put(row, state)
        self.unpaid[rows] = self.lengths[rows] = 0
        self.returns[rows], self.has_ended[rows] = 0, False
        self._episodes[rows] += 1
        self._has_begun = self._has_begun or bool(self._episodes.all())
        self._let_opponents_move(rows)

    def step(self, rows: Array, actions: Array) -> Array:
        """Play the learner's moves and all up to its next. Returns all its rewards meanwhile.

        A game that an opponent ended before the learner's first move only pays its reward.
        """
        self.require_begun()
        is_live = self.states[rows, OVER] == 0
        live, actions = rows[is_live], actions[is_live]
        if (self.states[live, MOVER] != self.seats[live]).any():
            raise RuntimeError("an opponent failed in the middle of its turn: call reset()")
        check_actions(self.game, self.states, live, actions, self.referee.forfeits_illegal)
        if self.referee.is_late():
            actions = np.full_like(actions, _FORFEIT)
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
        """The rows at their step limit: as in `TimeLimit`, also if the game ends there."""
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
        """A copy of a row's position, with its history."""
        self.require_begun()
        return self._state(row)

    def forget_histories(self) -> None:
        self.histories[:, :_FIRST_MOVE] = _UNKNOWN, 0

    def _state(self, row: int) -> State:
        starter, played = self.histories[row, :_FIRST_MOVE].tolist()
        if starter == _UNKNOWN:
            return State(self.game, self.states[row].copy())
        moves = self.histories[row, _FIRST_MOVE : _FIRST_MOVE + played].tolist()
        return State(self.game, self.states[row].copy(), starter, moves)

    def _history_of(self, state: State) -> Array:
        history: Array = np.zeros_like(self.histories[0])
        moves = state.moves or []
        starter = _UNKNOWN if state.moves is None else state.first_player
        history[: _FIRST_MOVE + len(moves)] = starter, len(moves), *moves
        return history

    def _put(self, row: int, state: State) -> None:
        self.states[row], self.histories[row] = state.array, self._history_of(state)
        if self._seat_follows_start:
            self.seats[row] = state.current_player

    def _open(self, rows: Array, opening: Callable[[Array], Array]) -> None:
        """Advance games from the empty board."""
        states = self.states[rows]
        moves = opening(states)[:, : self.game.max_moves]
        self.states[rows] = states
        self.histories[rows, _PLAYED] = (moves >= 0).sum(axis=1)
        self.histories[rows, _FIRST_MOVE : _FIRST_MOVE + moves.shape[1]] = moves

    def require_begun(self) -> None:
        if not self._has_begun:
            raise RuntimeError("call reset() first: no game has begun")

    def _pick_seats(self, rule: int | str, episodes: Array, samples: Array) -> Array:
        if rule == "random":
            return (samples * self.game.num_players).astype(np.int64)
        if rule == "alternate":
            return episodes % self.game.num_players
        return np.full(len(episodes), rule)

    def _let_opponents_move(self, rows: Array) -> None:
        rows = rows.copy()
        while len(rows := rows[: _keep_opposed(self.states, self.seats, rows)]):
            for agent, group in self.opponents_in_play.groups(rows, self.states[rows, MOVER]):
                self._play(group, self._actions_of(agent, group))

    def _actions_of(self, agent: Any, rows: Array) -> Array:
        """An opponent's actions. Arrays spare it the arena only where no rule could be broken."""
        samples = streams.samples(self.streams, rows, 1).ravel()
        method = move_method(agent) if self.referee.move_seconds is None else None
        if method == "choose_rows":
            return np.asarray(agent.choose_rows(self.states[rows], samples))
        if method == "answer_many" and isinstance(agent, ArrayAdapter):
            given = agent.answer_rows(self.states[rows], samples)
            if are_legal(self.game, self.states[rows], given):
                return np.asarray(given, np.int64)
            pairs = zip(map(self._state, rows), one_each(given, len(rows)), strict=True)
            answers = [self._arena.judge(agent, state, answer) for state, answer in pairs]
        else:
            answers = self._arena.ask(agent, list(map(self._state, rows)), samples)
        for answer in answers:
            if isinstance(answer, Foul) and not answer.is_late:
                self._warn(f"the opponent {agent.name} forfeited a game by an illegal action")
        return np.array([_FORFEIT if isinstance(each, Foul) else each for each in answers])

    def _play(self, rows: Array, actions: Array) -> bool:
        arrays = self.states, self.seats, self.unpaid, self.histories
        return _play_rows(self.game.rules, self.game.rivals, *arrays, rows, actions)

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
    """Play or forfeit on each of the rows. True if some action was illegal."""
    any_illegal = False
    for index in range(len(rows)):
        row = rows[index]
        state = states[row]
        before = kernels.payoff(rules, state, seats[row])
        if actions[index] == _FORFEIT:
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
        infos[row, 1] = state[POINTS + seat]
        infos[row, 2] = state[FORFEITED] != 0 and state[MOVER] == seat
        infos[row, 3] = seat
