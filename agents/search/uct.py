"""Monte Carlo tree search by UCT, with one value a seat. As in MCTS-Solver, proofs back up.

Between two sides it uses progressive widening: a node takes up new moves, greedy's favourites
first, only as the square root of its visits grows.
"""

import dataclasses
import math
from time import monotonic
from typing import Annotated, Literal, NamedTuple

import numpy as np

from osotrio.agents.search.algorithm import Algorithm
from osotrio.agents.search.greedy import greedy_action
from osotrio.envs import Game, State
from osotrio.envs.compiler import entry_point, kernel
from osotrio.envs.core import Rules, header, kernels
from osotrio.envs.core.header import MAX_SEATS, MOVER, OVER
from osotrio.envs.core.streams import sample
from osotrio.util import Array, Range, Seconds

_DEFAULT_SIMULATIONS = 1000
_MOST_NODES = 2**22  # A full tree grows no more, and its leaves get more playouts.
_WORK_PER_SLICE = 50_000  # In moves times actions, between two looks at the clock.
_NODE = np.dtype(
    [
        *((name, np.int32) for name in ("action", "parent", "first_child", "children", "visits")),
        *((name, np.int16) for name in ("mover", "is_proven")),
        ("value", np.float32, MAX_SEATS),  # The mean outcome, or the proven one.
    ]
)
_STREAM, _SIZE = range(2)


@dataclasses.dataclass(frozen=True)
class UctOptions:
    simulations: Annotated[int, Range(1, 10**9)] | None = None
    seconds: Seconds | None = None
    exploration: Annotated[float, Range(0, 100)] = 1.0
    playouts: Literal["greedy", "random"] | None = None


class _Settings(NamedTuple):
    exploration: float
    plays_out_greedily: bool
    widens: bool
    """Progressive widening: a node takes up new moves as the square root of its visits grows."""


class _Tree(NamedTuple):
    nodes: Array
    counters: Array
    root: Array
    state: Array
    mask: Array
    ranks: Array
    outcomes: Array


class Uct(Algorithm):
    """UCT within `simulations` and `seconds`, whichever end first."""

    options_class = UctOptions

    def __init__(self, game: Game, options: UctOptions) -> None:
        super().__init__(game, options)
        # Between two sides, narrow trees win at equal time. Playouts need greedy's help to take
        # up chains, and to block for one another among three or four.
        has_two_sides = game.num_sides == 2
        playouts = options.playouts or (
            "random" if has_two_sides and not game.has_chains else "greedy"
        )
        self._settings = _Settings(options.exploration, playouts == "greedy", widens=has_two_sides)
        self._simulations = options.simulations or (
            10**9 if options.seconds else _DEFAULT_SIMULATIONS
        )
        self._slice = max(_WORK_PER_SLICE // (game.max_moves * game.num_actions), 1)
        self._tree = _Tree(
            nodes=np.zeros(min(1 + self._simulations * game.num_actions, _MOST_NODES), _NODE),
            counters=np.zeros(2, np.int64),
            root=game.new_state().array,
            state=np.zeros(game.state_size, np.int32),
            mask=np.zeros(game.num_actions, np.int8),
            ranks=np.zeros(game.num_actions, np.int32),
            outcomes=np.zeros(game.num_players, np.float32),
        )

    def warm_up(self) -> None:
        self._advance(0)

    def move(self, state: State, rng: np.random.Generator) -> int:
        deadline, tree = monotonic() + (self.options.seconds or math.inf), self._tree
        tree.root[:] = state.array
        tree.counters[:] = rng.integers(2**62), 1
        tree.nodes[0] = (0, -1, 0, 0, 0, 0, 0, 0)
        for done in range(0, self._simulations, self._slice):
            self._advance(min(self._slice, self._simulations - done))
            root = tree.nodes[0]
            if root["is_proven"] or root["children"] == 1 or monotonic() > deadline:
                break
        return self._best_action(state.current_player)

    def _advance(self, simulations: int) -> None:
        _simulate(self.game.rules, self._tree, simulations, self._settings)

    def _best_action(self, seat: int) -> int:
        """The most visited, unless a proven result is better than it or it is proven to lose."""
        root = self._tree.nodes[0]
        children = self._tree.nodes[root["first_child"] :][: root["children"]]
        values, proven = children["value"][:, seat], children["is_proven"] != 0
        likeliest = np.lexsort((values, children["visits"], ~proven))[-1]
        values = np.where(children["visits"], values, 0)
        surest = np.lexsort((children["visits"], values, proven))[-1]
        prefers_proof = proven.all() or (
            proven.any() and values[surest] >= max(values[likeliest], 0)
        )
        return int(children["action"][surest if prefers_proof else likeliest])


@entry_point
def _simulate(rules: Rules, tree: _Tree, count: int, settings: _Settings) -> None:
    nodes, state = tree.nodes, tree.state
    for _ in range(count):
        if nodes[0].is_proven:
            return
        header.copy_state(tree.root, state)
        index = 0
        while not nodes[index].is_proven and (index == 0 or nodes[index].visits):
            if not nodes[index].children and not _expand(rules, tree, index):
                break
            index = _select(nodes, index, settings)
            kernels.play(rules, state, nodes[index].action)
        node = nodes[index]
        was_proven = node.is_proven
        node.is_proven |= state[OVER]
        if not (state[OVER] or was_proven):
            _play_out(rules, tree, settings.plays_out_greedily)
        for seat in range(len(tree.outcomes)):
            if was_proven:
                tree.outcomes[seat] = node.value[seat]
            else:
                tree.outcomes[seat] = header.outcome(state, seat, len(tree.outcomes))
                if node.is_proven:
                    node.value[seat] = tree.outcomes[seat]
        _back_up(nodes, index, tree.outcomes)


@kernel
def _play_out(rules: Rules, tree: _Tree, greedily: bool) -> None:
    state, mask, ranks = tree.state, tree.mask, tree.ranks
    if greedily:
        kernels.rank(rules, state, ranks)
    while not state[OVER]:
        number = sample(tree.counters, _STREAM)
        if greedily:
            action = greedy_action(rules, state, number, mask, ranks)
        else:
            action = kernels.random_action(rules, state, number, mask)
        kernels.play(rules, state, action)
        if greedily and not state[OVER]:
            kernels.rerank(rules, state, action, ranks)


@kernel
def _expand(rules: Rules, tree: _Tree, index: int) -> bool:
    """Add a node's children, or return False if there is no room. Greedy's favourites go first."""
    nodes, first = tree.nodes, tree.counters[_SIZE]
    if first + len(tree.mask) > len(nodes):
        return False
    kernels.fill_mask(rules, tree.state, tree.mask)
    kernels.rank(rules, tree.state, tree.ranks)
    count = 0
    for action in range(len(tree.mask)):
        if tree.mask[action]:
            child = nodes[first + count]
            child.action, child.parent = action, index
            child.children = child.visits = child.is_proven = 0
            # Until its first visit, a child's value only says how soon to try it.
            tie_break = 0.5 * sample(tree.counters, _STREAM)
            child.value[tree.state[MOVER]] = tree.ranks[action] + tie_break
            count += 1
    node = nodes[index]
    node.first_child, node.children, node.mover = first, count, tree.state[MOVER]
    tree.counters[_SIZE] += count
    return True


@kernel
def _select(nodes: Array, index: int, settings: _Settings) -> int:
    node = nodes[index]
    exploration_term = settings.exploration * math.sqrt(math.log(node.visits + 1))
    best = untried = -1
    best_ucb, unproven = -math.inf, 0
    for number in range(node.first_child, node.first_child + node.children):
        child = nodes[number]
        ucb = child.value[node.mover]
        if not child.visits:
            if untried < 0 or ucb > nodes[untried].value[node.mover]:
                untried = number
            continue
        if not child.is_proven:
            ucb += exploration_term / math.sqrt(child.visits)
            unproven += 1
        if ucb > best_ucb:
            best, best_ucb = number, ucb
    has_room = not settings.widens or unproven * unproven <= node.visits
    return untried if untried >= 0 and has_room else best


@kernel
def _back_up(nodes: Array, index: int, outcomes: Array) -> None:
    may_be_proven = False
    while index >= 0:
        node = nodes[index]
        node.visits += 1
        if may_be_proven:
            _check_proof(nodes, index)
        for seat in range(len(outcomes)):
            if node.is_proven:
                outcomes[seat] = node.value[seat]
            elif node.visits == 1:
                node.value[seat] = outcomes[seat]
            else:
                node.value[seat] += (outcomes[seat] - node.value[seat]) / node.visits
        index, may_be_proven = node.parent, node.is_proven != 0


@kernel
def _check_proof(nodes: Array, index: int) -> None:
    """Mark a node proven if one move wins, or if all its moves are proven."""
    node, best, all_proven = nodes[index], -1, True
    for number in range(node.first_child, node.first_child + node.children):
        if not nodes[number].is_proven:
            all_proven = False
        elif best < 0 or nodes[number].value[node.mover] > nodes[best].value[node.mover]:
            best = number
    if all_proven or nodes[best].value[node.mover] >= 1:
        node.is_proven = 1
        for seat in range(MAX_SEATS):
            node.value[seat] = nodes[best].value[seat]
