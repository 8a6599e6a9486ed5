"""The search for the game that is worst for an agent.

Once the agent's moves are given, the others have a puzzle for one player: to reach the worst end.
So nothing is backed up, any order of search is exact once no move is left untried, and the order
is free to look for losses. It dives to the ends of many games at once, from places all over the
tree, by greedy's favourite moves first, and stays where one mistake of the agent would matter.
Unless that is soon done, half of the time goes to whole games by plain opponents: see `scouting`.
"""

import contextlib
import dataclasses
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from osotrio.agents.arena.loop import Arena
from osotrio.agents.arena.scouting import Contest, Scouting
from osotrio.agents.players.agent import Agent, built_in
from osotrio.agents.search.exact.book import BookSolver
from osotrio.agents.search.exact.coalitions import ParanoidSolver
from osotrio.agents.search.exact.solver import Solver
from osotrio.agents.search.greedy import move_ranks, ranked_moves
from osotrio.envs import Game, State
from osotrio.envs.compiler import entry_point
from osotrio.envs.core import Rules, kernels
from osotrio.envs.core.game import after
from osotrio.envs.core.header import PLACED
from osotrio.envs.core.observer import action_masks
from osotrio.util import Array, SolveLimitError
from osotrio.util.machine import GIB

_MOST_DIVES = 512
_MOVES_PER_DIVE = 128  # One more dive after so many moves, so that no step holds up the clock.
_SOLVER_HEAD_START = 4  # Before positions are all quick to solve, most are.
_VISITS_ON_THE_WAY = 200_000
_VISITS_FOR_SCOUTS = 600_000
_VISITS_TO_FINISH = 20_000_000
_VISITS_PER_SECOND = 2_400_000
_ROOT_SHARE = 0.25  # Of the time, for the solver's try at the empty board.
_SECONDS_PER_POSITION = 5e-6  # For each move that a game may have.
_PENALTY = 0.25  # The share of the effort for each reason to expect less of a move.
_HEAD_START = 0.02  # Of the time. A small game is settled before any scout has to compile.
_FIRST_REPEATS = 32  # Later positions get fewer, down to one.
_BYTES_EACH = GIB / 2  # For the positions seen, and for those with moves left.
_OVERHEAD_SEEN, _OVERHEAD_OPEN = 100, 500


@dataclasses.dataclass(slots=True)
class _Node:
    """A position in which the others are to move."""

    state: State
    moves: list[int]
    """Those still untried, the next last."""
    unpromising: int
    """How many of them greedy would not play."""
    least: int
    """The agent's margin here, however badly it plays."""
    has_slack: bool
    """Whether a perfect agent would beat the worst game so far."""


class _Frontier:
    """Nodes with untried moves. Each depth gets an equal share of the draws, however crowded."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._groups: defaultdict[tuple[int, int], list[_Node]] = defaultdict(list)
        self.size = 0

    def add(self, node: _Node) -> None:
        doubts = node.has_slack + (len(node.moves) <= node.unpromising)
        self._groups[doubts, len(node.state.history or "")].append(node)
        self.size += 1

    def draw(self, count: int) -> list[_Node]:
        drawn: list[_Node] = []
        while self._groups and len(drawn) < count:
            keys = list(self._groups)
            weights = _PENALTY ** np.array([doubts for doubts, _ in keys])
            key = keys[self._rng.choice(len(keys), p=weights / weights.sum())]
            group = self._groups[key]
            for sample in self._rng.random(min(len(group), count - len(drawn))).tolist():
                index = int(sample * len(group))
                group[index], group[-1] = group[-1], group[index]
                drawn.append(group.pop())
            if not group:
                del self._groups[key]
        self.size -= len(drawn)
        return drawn


class BestResponse:
    """Values are the contest's margins, or only their signs where the returns are."""

    def __init__(
        self, agent: Agent, game: Game, contest: Contest, seconds: float, seed: int, is_brief: bool
    ) -> None:
        self._agent, self._game, self._contest, self._seconds = agent, game, contest, seconds
        self._is_agents, self._seat, sign = contest
        self._rng = np.random.default_rng(seed)
        self._frontier = _Frontier(self._rng)
        self._is_brief = is_brief
        self._solver = _solver_for(game, math.inf if is_brief else seconds) if sign > 0 else None
        if self._solver and is_brief:
            self._solver.prover.visits_in_all = int(seconds * _VISITS_PER_SECOND)
        self._cap = game.max_margin if game.pays_margin else 1
        self._merges = agent.deterministic or not built_in(agent).needs_history
        self._seen: set[bytes] = set()
        self._has_dropped_nodes = False
        self._moves_tried, self._began = 0, time.monotonic()
        self.uses_chance = built_in(agent).uses_chance
        self.positions = 0
        self.value = self._cap + 1
        self.end: State | None = None
        self.game_value: int | None = None
        self.is_exact = False

    def run(self, on_progress: Callable[[float], None]) -> None:
        """Search until all is tried or the time is up, but at least until one game has ended."""
        root = self._game.new_state()
        (least,) = self._least_margins([root])
        self._solve_root(root)
        dives, scouting = self._arrive([root]), None
        credit = -min(_HEAD_START * self._seconds, 1)  # The seconds that are due to the scouts.
        while (dives or self._frontier.size) and self.value > least:
            now, share = time.monotonic(), self.share_spent()
            if share == 1 and self.end is not None:
                return
            on_progress(share)
            if not self._is_brief and share < 1 and not scouting and credit > 0:
                scouting = self._scouting(least)
                self._began += time.monotonic() - now  # Loading and compiling them is not search.
            elif scouting and share < 1 and (scouting.waiting or credit > 0):
                if end := scouting.play():
                    self.consider(end)
                credit -= 0 if scouting.waiting else time.monotonic() - now
            else:
                width = min(1 + self._moves_tried // _MOVES_PER_DIVE, _MOST_DIVES)
                nodes = dives + self._frontier.draw(width - len(dives))
                dives = self._arrive(self._try_moves(nodes))
                credit += time.monotonic() - now
        is_proven = self.value == least or not self._has_dropped_nodes
        self.is_exact = self.value == self.game_value == least or (
            is_proven and not self.uses_chance
        )

    def share_spent(self) -> float:
        work = self.positions * self._game.max_moves * _SECONDS_PER_POSITION
        return min(
            (work if self._is_brief else time.monotonic() - self._began) / self._seconds, 1.0
        )

    def _scouting(self, least: int) -> Scouting:
        def visit(state: State, is_variation: bool) -> bool:
            if is_variation:
                self._consult_solver(state, _VISITS_FOR_SCOUTS)
            return self.value > least and self.share_spent() < 1

        def answer(state: State) -> int:
            return self._ask([state])[0]

        return Scouting(self._agent, self._game, self._contest, self._rng, answer, visit)

    def _solve_root(self, root: State) -> None:
        if self._solver:
            with contextlib.suppress(SolveLimitError):
                visits = _ROOT_SHARE * self._seconds * _VISITS_PER_SECOND
                self._solver.prover.most_visits = int(visits) + 1
                self.game_value = self._solver.value(root, self._seat)
                self._play_perfectly(root, self._solver)

    def _try_moves(self, nodes: Sequence[_Node]) -> list[State]:
        """The position after each node's next move. The rest of its moves wait in the frontier."""
        game, states = self._game, []
        room = _BYTES_EACH // (4 * game.state_size + 8 * game.num_actions + _OVERHEAD_OPEN)
        for node in nodes:
            if node.least < self.value:
                states.append(after(node.state, node.moves.pop()))
                if node.moves and self._frontier.size < room:
                    self._frontier.add(node)
                elif node.moves:
                    self._has_dropped_nodes = True
        self._moves_tried += len(states)
        return states

    def _arrive(self, states: list[State]) -> list[_Node]:
        """Let the agent answer until the others are to move. Returns the dives that go on."""
        theirs = []
        while states:
            kept, states = self._worth_playing_on(states), []
            for state, least in kept:
                if self._is_agents[state.current_player]:
                    states.append(state)
                else:
                    theirs.append((state, least))
            states = list(map(after, states, self._ask(states)))
        nodes = self._as_nodes(theirs) if theirs else []
        for node in nodes:
            if node.has_slack:
                self._frontier.add(node)
        return [node for node in nodes if not node.has_slack]

    def _worth_playing_on(self, states: Sequence[State]) -> list[tuple[State, int]]:
        """With their least margins: those that are new, and could end worse than any so far."""
        kept, room = [], _BYTES_EACH // (4 * self._game.state_size + _OVERHEAD_SEEN)
        for state, least in zip(states, self._least_margins(states), strict=True):
            if state.is_over:
                self.consider(state)
            elif least < self.value and (key := bytes(state.data)) not in self._seen:
                kept.append((state, least))
                if self._merges and len(self._seen) < room:
                    self._seen.add(key)
        return kept

    def _as_nodes(self, positions: Sequence[tuple[State, int]]) -> list[_Node]:
        arrays = np.stack([state.array for state, _ in positions])
        masks = action_masks(self._game, arrays).astype(bool)
        ranks = np.where(masks, move_ranks(self._game, arrays), -np.inf)
        orders = np.argsort(ranks + self._rng.random(ranks.shape), axis=1).tolist()
        counts = masks.sum(axis=1)
        unpromising = counts - (ranks == ranks.max(axis=1, keepdims=True)).sum(axis=1)
        return [
            _Node(state, order[-count:], others, least, self._consult_solver(state))
            for (state, least), order, count, others in zip(
                positions, orders, counts.tolist(), unpromising.tolist(), strict=True
            )
        ]

    def _consult_solver(self, state: State, visits: int = _VISITS_ON_THE_WAY) -> bool:
        """Punish any mistake that the agent has made. Returns whether it has slack here."""
        solver = self._solver
        if solver and state.array[PLACED] >= solver.prover.facts.quick_from - _SOLVER_HEAD_START:
            with contextlib.suppress(SolveLimitError):
                solver.prover.most_visits = visits
                if solver.reaches(state, self._seat, self.value):
                    return solver.reaches(state, self._seat, self.value + 1)
                self._play_perfectly(state, solver)
        return False

    def _play_perfectly(self, state: State, solver: Solver) -> None:
        solver.prover.most_visits, seat = _VISITS_TO_FINISH, self._seat
        while not state.is_over:
            if self._is_agents[state.current_player]:
                state = after(state, self._ask([state])[0])
            else:
                better = solver.value(state, seat) + 1
                children = [after(state, move) for move in ranked_moves(state)]
                state = next(each for each in children if not solver.reaches(each, seat, better))
        self.consider(state)

    def _ask(self, states: Sequence[State]) -> list[int]:
        """An agent that has not said whether it uses chance is asked again, to find out."""
        if not states:
            return []
        self.positions += len(states)
        actions = Arena().ask(self._agent, states)
        if not (self._agent.deterministic or self.uses_chance):
            repeats = range(max(_FIRST_REPEATS // self.positions, 1))
            self.uses_chance = any(actions != Arena().ask(self._agent, states) for _ in repeats)
        return actions

    def consider(self, end: State) -> None:
        """Keep a finished game if it is the worst so far."""
        value = max(-self._cap, min(self._contest.margin(end), self._cap))
        if value < self.value:
            self.value, self.end = value, end

    def _least_margins(self, states: Sequence[State]) -> list[int]:
        if self._contest.sign < 0:
            return [-self._cap] * len(states)
        arrays, margins = (
            np.stack([state.array for state in states]),
            np.empty(len(states), np.int64),
        )
        _fill_least_margins(self._game.rules, arrays, self._seat, margins)
        return list(margins.clip(-self._cap, self._cap).tolist())


def _solver_for(game: Game, seconds: float) -> Solver | None:
    if game.solver:
        return BookSolver(game, game.pays_margin, seconds)
    return ParanoidSolver(game, seconds) if game.coalition_solver else None


@entry_point
def _fill_least_margins(rules: Rules, states: Array, seat: int, margins: Array) -> None:
    for row in range(len(states)):
        margins[row] = kernels.least_margin(rules, states[row], seat)
