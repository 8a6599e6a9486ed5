"""What is behind every single-agent view: many games, in each of which a learner holds one seat."""

import time
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from osotrio.agents.arena.loop import Arena, Foul
from osotrio.agents.gym import engine
from osotrio.agents.gym.engine import FIRST_MOVE, FORFEIT, INFO_KEYS, PLAYED
from osotrio.agents.gym.opponents import Opponents
from osotrio.agents.players.agent import Agent, Positions, are_legal, built_in, one_each
from osotrio.agents.players.factory import Player
from osotrio.envs import Game, State
from osotrio.envs.batch import check_actions, checked_size
from osotrio.envs.compiler.owning import OwnsArrays
from osotrio.envs.core import observer, streams
from osotrio.envs.core.header import MOVER, OVER
from osotrio.envs.core.referee import Clock, FirstPlayer, Illegal, Referee, checked_seat_rule
from osotrio.envs.core.registry import game_for_env
from osotrio.envs.core.starts import Start, checked_starts
from osotrio.util import Array, Range, checked

Observation = dict[str, Array]

_StepLimit = Annotated[int, Range(1, 10**18)]
_UNKNOWN = -1  # In place of the starter, for a game whose first moves are not known.
_NO_LIMIT = 2**62
_SEAT_RULES: dict[int | str, int] = {"random": engine.DRAWN, "alternate": engine.ALTERNATE}
_UNMASKED = (
    "an illegal action forfeited the game. Choose among the actions in the mask, which is "
    'observation["action_mask"] and action_masks(), as MaskablePPO and MaskableEvalCallback do'
)


class SingleAgentBatch(OwnsArrays):
    """The games and their opponents. Each row has its own random stream."""

    def __init__(
        self,
        game: Game | str,
        count: int,
        *,
        opponent: Player = "random",
        seat: FirstPlayer | None = None,
        starts: Sequence[Start] | None = None,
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
        seat_rule, starter_rule = (
            int(_SEAT_RULES.get(rule, rule))
            for rule in (
                checked_seat_rule(game, "seat", "random" if seat is None else seat),
                checked_seat_rule(game, "first_player", first_player),
            )
        )
        self._seat_follows_start = seat is None
        most_steps = checked("max_episode_steps", max_episode_steps, _StepLimit | None)
        self.most_steps: int = most_steps or _NO_LIMIT
        self.referee = Referee(move_seconds, illegal, clock)
        self._arena = Arena(self.referee)
        has_clock = self.referee.move_seconds is not None
        self.opponents = Opponents(game, count, opponent, self.derived_planes, has_clock)
        self.rows = np.arange(count)
        self.games = engine.Games(
            states=np.zeros((count, game.state_size), np.int32),
            histories=np.zeros((count, FIRST_MOVE + game.max_moves), np.int16),
            seats=np.zeros(count, np.int64),
            streams=np.random.default_rng().integers(2**62, size=count),
            unpaid=np.zeros(count),
            returns=np.zeros(count),
            lengths=np.zeros(count, np.int64),
            seated=self.opponents.seated,
            has_ended=np.zeros(count, np.bool_),
        )
        self._name_arrays()
        if starts is None:
            positions = list(map(game.new_state, range(game.num_players)))
        else:
            positions = checked_starts(game, "starts", starts, first_player)
            starter_rule = engine.DRAWN
            seat_rule = engine.ON_TURN if seat is None else seat_rule
        self._starts = engine.Starts(
            np.stack([state.array for state in positions]),
            np.stack(list(map(self._history_of, positions))),
            seat_rule,
            starter_rule,
            np.zeros(count, np.int64),
            self.opponents.offered,
        )
        mask, ranks = np.empty(game.num_actions, np.int8), np.empty(game.num_actions, np.int32)
        self._space = engine.Workspace(game.rivals, mask, ranks, np.empty(count, np.int64))
        self._no_moves = np.full(count, engine.NO_MOVE)
        self._has_begun = False
        self._has_warned = False
        self._warm_up()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.games = self.games._replace(seated=self.opponents.seated)
        self._starts = self._starts._replace(offered=self.opponents.offered)
        self._name_arrays()

    def _name_arrays(self) -> None:
        self.states, self.histories, self.seats, self.streams = self.games[:4]
        self.has_ended = self.games.has_ended

    def _warm_up(self) -> None:
        """Compile now, so that no clock pays for it."""
        nothing = self.rows[:0]
        engine.begin_rows(self.games, self._starts, nothing)
        self._play(nothing, nothing)
        self.describe(nothing)
        observer.action_masks(self.game, self.states[:0])

    def seed(self, row: int, seed: int | None) -> None:
        """Restart a row's random stream from a checked seed. None lets it run on."""
        if seed is not None:
            self.streams[row] = streams.new_stream(seed)
            self._starts.episodes[row] = 0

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
        engine.begin_rows(self.games, self._starts, rows)
        if opening:
            self._open(rows, opening)
        for index, state in enumerate(given):
            if state is not None:
                self._put(rows[index], state)
        self._has_begun = self._has_begun or bool(self._starts.episodes.all())
        if waiting := self._play(rows, self._no_moves):
            self._ask_opponents(waiting)

    def step(self, rows: Array, actions: Array) -> Array:
        """Play the learner's moves and all up to its next. Returns all its rewards meanwhile.

        A game that an opponent ended before the learner's first move only pays its reward.
        """
        self.advance(rows, actions)
        unpaid, chosen = self.games.unpaid, slice(None) if rows is self.rows else rows
        rewards = unpaid[chosen].copy()
        unpaid[chosen] = 0.0
        return rewards

    def advance(self, rows: Array, actions: Array) -> None:
        """`step`, with the rewards left unpaid."""
        self.require_begun()
        learner = engine.LATE_LEARNER if self.referee.is_late() else engine.LEARNER
        if waiting := self._play(rows, actions, learner):
            self._ask_opponents(waiting)

    @property
    def over(self) -> Array:
        return self.states[:, OVER].astype(np.bool_)

    @property
    def truncated(self) -> Array:
        """The rows at their step limit: as in `TimeLimit`, also if the game ends there."""
        return self.games.lengths >= self.most_steps

    def describe(self, rows: Array, reused: Sequence[Array] = ()) -> tuple[Array, Array, Array]:
        """The learner's planes and masks on these rows, and its infos as `(INFO_KEYS, rows)`.

        `reused` has the planes and the masks of an earlier call for as many rows, to overwrite.
        """
        game, count = self.game, len(rows)
        planes, masks = reused or (
            observer.new_planes(game, count, self.derived_planes),
            np.empty((count, game.num_actions), np.int8),
        )
        infos = np.empty((len(INFO_KEYS), count), np.int64)
        engine.describe_rows(game.rules, self.states, self.seats, rows, planes, masks, infos)
        if self.derived_planes:
            observer.fill_derived(game, self.states[rows], self.seats[rows], planes)
        return planes, masks, infos

    def infos(self, rows: Array) -> Array:
        infos, no_planes = np.empty((len(INFO_KEYS), len(rows)), np.int64), np.empty((0,) * 4, "i1")
        outputs = no_planes, np.empty((0, 0), np.int8), infos
        engine.describe_rows(self.game.rules, self.states, self.seats, rows, *outputs)
        return infos

    def masks(self, rows: Array | slice = slice(None)) -> Array:
        self.require_begun()
        return observer.action_masks(self.game, self.states[rows]).view(np.bool_)

    def state(self, row: int) -> State:
        """A copy of a row's position, with its history."""
        self.require_begun()
        return self._state(row)

    def _state(self, row: int) -> State:
        starter, played = self.histories[row, :FIRST_MOVE].tolist()
        if starter == _UNKNOWN:
            return State(self.game, self.states[row].copy())
        moves = self.histories[row, FIRST_MOVE : FIRST_MOVE + played].tolist()
        return State(self.game, self.states[row].copy(), starter, moves)

    def _history_of(self, state: State) -> Array:
        history: Array = np.zeros_like(self.histories[0])
        moves = state.moves or []
        starter = _UNKNOWN if state.moves is None else state.first_player
        history[: FIRST_MOVE + len(moves)] = starter, len(moves), *moves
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
        self.histories[rows, PLAYED] = (moves >= 0).sum(axis=1)
        self.histories[rows, FIRST_MOVE : FIRST_MOVE + moves.shape[1]] = moves

    def require_begun(self) -> None:
        if not self._has_begun:
            raise RuntimeError("call reset() first: no game has begun")

    def _ask_opponents(self, waiting: int) -> None:
        """Let the opponents move on the workspace's waiting rows, until none is to move."""
        rows = self._space.waiting[:waiting].copy()
        while len(rows):
            for agent, group in self.opponents.groups(rows, self.states[rows, MOVER]):
                self._play(group, self._actions_of(agent, group).astype(np.int64))
            is_opposed = self.states[rows, MOVER] != self.seats[rows]
            rows = rows[is_opposed & (self.states[rows, OVER] == 0)]

    def _actions_of(self, agent: Agent, rows: Array) -> Array:
        """An opponent's actions. Arrays spare it the arena only where no rule could be broken."""
        samples = streams.samples(self.streams, rows, 1).ravel()
        if self.referee.move_seconds is None:
            asked, arrays = built_in(agent), self.states[rows]
            given = asked.choose_many(Positions(arrays, lambda at: self._state(rows[at])), samples)
            if asked.plays_legally or are_legal(self.game, arrays, given):
                return np.asarray(given, np.int64)
            pairs = zip(map(self._state, rows), one_each(given, len(rows)), strict=True)
            answers = [self._arena.judge(agent, state, answer) for state, answer in pairs]
        else:
            answers = self._arena.ask(agent, list(map(self._state, rows)), samples)
        for answer in answers:
            if isinstance(answer, Foul) and not answer.is_late:
                self._warn(f"the opponent {agent.name} forfeited a game by an illegal action")
        return np.array([FORFEIT if isinstance(each, Foul) else each for each in answers])

    def _play(self, rows: Array, actions: Array, player: int = engine.OPPONENT) -> int:
        """Returns how many rows then wait for an opponent."""
        game, forfeits = self.game, self.referee.forfeits_illegal
        waiting, any_illegal = engine.play_rows(
            game.rules,
            self.games,
            self._space,
            self.opponents.policies,
            rows,
            actions,
            player,
            forfeits,
        )
        if waiting == engine.OUT_OF_TURN:
            raise RuntimeError("an opponent failed in the middle of its turn: call reset()")
        if waiting == engine.REFUSED:
            is_live = ~(self.over | self.has_ended)[rows]
            check_actions(game, self.states, rows[is_live], actions[is_live], forfeits)
        if any_illegal:
            self._warn(_UNMASKED)
        return waiting

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(message, stacklevel=5)
