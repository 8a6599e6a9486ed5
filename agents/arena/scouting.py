"""Whole games against an agent by plain opponents, and variations on the most promising.

In a large game, a systematic search reaches only a sliver of the tree, and its dives play no better
than greedy. An opponent with a plan gets to the positions in which a strong agent can go wrong.
The most promising games are those with the worst result for the agent, and then with its lowest
mean value by `pretrained`'s network.
"""

import bisect
import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from osotrio.agents.arena.loop import Arena, Foul
from osotrio.agents.arena.rungs import RUNGS
from osotrio.agents.networks.shipped import PRETRAINED, has_pretrained
from osotrio.agents.players.agent import Agent, built_in
from osotrio.agents.players.baselines import BASELINES, AlgorithmAgent
from osotrio.agents.players.factory import make_agent
from osotrio.agents.players.noise import Tempered
from osotrio.agents.search.exact.solver import final_margin
from osotrio.agents.search.greedy import ranked_moves
from osotrio.agents.search.parity import has_letters
from osotrio.envs import Game, State
from osotrio.envs.core.game import after
from osotrio.envs.core.referee import Referee

_TEMPERATURE = 0.5
_SOLVER_VISITS = 1_000_000  # A third of a second. A few open grids would take a minute.
_FRESH_SHARE = 0.3  # Of the later games, so many begin again from the empty board.
_BEST_SHARE = 0.4  # Of the rest, so many vary the best game, as many of what is left the next...
_GAMES_KEPT = 32
_LENIENT = Arena(Referee(illegal="forfeit"), forfeits_errors=True)


class Contest(NamedTuple):
    """Which seats an agent holds, and the margin that the others try to lower."""

    is_agents: tuple[bool, ...]
    seat: int
    sign: int
    """1 if it is that seat's margin, and -1 if it is the opposite."""

    @classmethod
    def against(cls, game: Game, seat: int) -> "Contest":
        """All the other sides play together against the agent."""
        return cls(tuple(side == game.sides[seat] for side in game.sides), seat, 1)

    @classmethod
    def deviating(cls, game: Game, seat: int) -> "Contest":
        """One seat plays for itself, and the agent holds all the others."""
        if game.num_players == 2:
            return cls.against(game, 1 - seat)
        return cls(tuple(other != seat for other in range(game.num_players)), seat, -1)

    def margin(self, end: State) -> int:
        return self.sign * final_margin(end, self.seat)


class _Game(NamedTuple):
    outlook: tuple[int, float]
    """For the agent: its result, and then its mean value along the way."""
    scout: Agent
    turns: list[State]
    """The positions in which the scout moved."""
    moves: list[int]


class Scouting:
    """Plays each scout once. In between, and from then on, it varies the best games so far."""

    def __init__(
        self,
        agent: Agent,
        game: Game,
        contest: Contest,
        rng: np.random.Generator,
        answer: Callable[[State], int],
        visit: Callable[[State, bool], bool],
    ) -> None:
        """`answer` gives the agent's move. `visit` sees each scout's turn, and may end the game.

        It is told whether the game is a variation, and so worth the solver's time.
        """
        self._game, self._contest, self._rng = game, contest, rng
        self._answer, self._visit = answer, visit
        policies = _policies(agent, game)
        self._judge = next((each.model for each in policies if each.model), None)
        self._samplers = [Tempered(each, _TEMPERATURE, rng) for each in policies]
        self.waiting = collections.deque(
            [*_pretrained(agent, game), agent, *self._samplers, *_opponents(game)]
        )
        """The scouts that have not played yet."""
        self._games: list[_Game] = []
        self._played = 0

    def play(self) -> State | None:
        """The end of one more game, unless it was cut short."""
        rng, start = self._rng, self._game.new_state()
        self._played += 1
        if self.waiting and (self._played % 2 or not self._games):
            return self._play_on(self.waiting.popleft(), start, [], is_variation=False)
        if not self._games:
            return None
        _, scout, turns, moves = self._games[(rng.geometric(_BEST_SHARE) - 1) % len(self._games)]
        is_fresh = rng.random() < _FRESH_SHARE
        if self._samplers and (is_fresh or rng.random() < 1 / 2):
            scout = self._samplers[rng.integers(len(self._samplers))]
        if is_fresh and not scout.deterministic:
            return self._play_on(scout, start, [])
        turn = rng.integers(len(turns))
        state, played = turns[turn], moves[len(turns[turn].history or "")]
        choices = [self._ask(scout, state), *ranked_moves(state, rng)]
        other = next((move for move in choices if move not in (played, None)), played)
        return self._play_on(scout, after(state, other), turns[: turn + 1])

    def _play_on(
        self, scout: Agent, state: State, turns: list[State], is_variation: bool = True
    ) -> State | None:
        while not state.is_over:
            if self._contest.is_agents[state.current_player]:
                state = after(state, self._answer(state))
            elif (
                self._visit(state, is_variation) and (action := self._ask(scout, state)) is not None
            ):
                turns, state = [*turns, state], after(state, action)
            else:
                return None
        if turns:
            found = _Game(self._outlook(state, turns), scout, turns, state.moves or [])
            bisect.insort_left(self._games, found, key=lambda each: each.outlook)
            del self._games[_GAMES_KEPT:]
        return state

    def _ask(self, scout: Agent, state: State) -> Any:
        """None for a foul, since the agent itself may know only its own seat."""
        (action,) = _LENIENT.ask(scout, [state], self._rng.random(1))
        return None if isinstance(action, Foul) else action

    def _outlook(self, end: State, turns: list[State]) -> tuple[int, float]:
        contest = self._contest
        margin = contest.margin(end)
        if self._judge is None:
            return margin, 0.0
        values = self._judge.policy_and_values(np.stack([state.array for state in turns]))[1]
        return margin, contest.sign * float(values[:, contest.seat].mean() - values.mean())


def _policies(agent: Agent, game: Game) -> list[Any]:
    """The networks to sample from, without their search: `pretrained`'s, and the agent's own."""
    policies = [make_agent(PRETRAINED, game, simulations=0)] if has_pretrained(game) else []
    if model := built_in(agent).model:
        from osotrio.agents.players.trained import PolicyAgent

        return [*policies, PolicyAgent(model, agent.name)]
    return [*policies, agent] if built_in(agent).has_policy else policies


def _pretrained(agent: Agent, game: Game) -> list[Agent]:
    """The shipped agent, unless it is the one that is attacked."""
    is_attacked = agent.name == PRETRAINED and built_in(agent).has_policy
    return [make_agent(PRETRAINED, game)] if has_pretrained(game) and not is_attacked else []


def _opponents(game: Game) -> list[Agent]:
    """The copycats and the rungs, the likeliest to succeed first."""
    places = range(1, len(game.symmetries())) if has_letters(game) else ()
    copiers = [f"mirror:symmetry={place}" for place in places]
    rungs = [rung for rung in RUNGS.get(game.model_spec, BASELINES) if rung != "mirror"]
    specs = [*copiers[:3], *reversed(rungs), *copiers[3:]]
    opponents = [make_agent(spec, game, seed=0) for spec in specs]
    for each in opponents:
        if isinstance(each, AlgorithmAgent):
            each.algorithm.limit_solver(_SOLVER_VISITS)
    return opponents
