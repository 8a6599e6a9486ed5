"""`Search`: many positions at once, with one call to the evaluator for each round of leaves."""

import math
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from osotrio.agents.search.guided import puct
from osotrio.agents.search.guided.expansion import back_up_and_descend, make_roots
from osotrio.agents.search.guided.proofs import table_of
from osotrio.agents.search.guided.results import SearchResult, read_results
from osotrio.agents.search.guided.tree import Forest, node_bytes
from osotrio.envs import BatchEnv, Game, InputError, State
from osotrio.envs.compiler import compile_ahead, long_entry_point
from osotrio.envs.core.observer import Planes, action_masks, mover_planes
from osotrio.envs.core.registry import as_game
from osotrio.envs.core.starts import MOST_POSITIONS
from osotrio.envs.core.transposition import TranspositionTable
from osotrio.util import Array, Lock, Range, Seed, checked, limited, quote
from osotrio.util.machine import require_memory

Evaluator = Callable[[Array, Array], tuple[Array, Array]]
"""From observations and action masks to logits, and values for each seat from the mover on."""
Algorithm = Literal["gumbel", "puct"]
Considered = Annotated[int, Range(2, 4096)]
ValueScale = Annotated[float, Range(1e-3, 10)]
ErrorRate = Annotated[float, Range(0, 1)]

_OWN_SETTINGS: dict[str, dict[str, tuple[Any, float]]] = {
    "gumbel": {
        "considered": (Considered, 16),
        "value_scale": (ValueScale, 0.2),
        "error_rate": (ErrorRate, 0.0),
    },
    "puct": {"c_puct": (Annotated[float, Range(1e-3, 100)], 1.25)},
}
_SOLVER_BUCKETS = 2**16
_ROUNDING = 1e-3

_make_roots = long_entry_point(make_roots)
_back_up_and_descend = long_entry_point(back_up_and_descend)


class SolverHelp(NamedTuple):
    """The exact solver's part in a search, for our agents and for a trainer that it teaches."""

    solve_from: int
    """Positions with this many pieces on the board go to the solver first."""
    solver_visits: int
    """The positions that it may visit for one move."""
    solves_every_move: bool = False
    """Whether it goes on after a winning move, to give a policy that knows them all."""
    num_tables: int = 1
    """Positions take these in turn. What it can settle depends on what a table has seen."""


class Search:
    """AlphaZero's tree search, for many positions at once and any framework's network.

    A position takes about `simulations` × 1.4 kB in OSO on 8×8, and a quarter of that in Otrio. A
    search that would not fit the machine is refused. It keeps its `game`, and `evaluations` counts
    the leaves so far.

    Args:
        game: A game, or a spec such as `"oso"`.
        simulations: For each position.
        algorithm: `"gumbel"` (Danihelka et al., 2022) or `"puct"` (Silver et al., 2018).
        planes: What the evaluator reads: `"plain"`, `"derived"` or `"both"`.
        seed: For the root noise. It may be a NumPy generator.
        considered: The most moves that Gumbel search's sequential halving begins with (16).
        value_scale: Its c_scale, which is how far values outweigh the policy (0.2). c_visit is 50.
        error_rate: How often Gumbel search expects the other seats to pick a move at random (0).
            Of such errors, 3% may miss a block.
        c_puct: How much PUCT explores (1.25). It picks the highest Q + c P √N / (1 + n), where an
            untried move's Q is 0. Its noise is a quarter of the priors, and Dirichlet with an alpha
            of 10 over the number of legal moves.
        shortcuts: Whether to back up proofs, play forced moves without the evaluator, and search
            equal moves once. Without them the search knows only the rules.
        draw_value: What a draw is worth to every seat.
        skip_forced: Whether a position with only one move worth searching gets no simulations.
            Its values are then the network's.
        leaves_per_tree: More make larger batches from few positions, and blunt the search a little.
    """

    def __init__(
        self,
        game: Game | str,
        simulations: int,
        algorithm: Algorithm = "gumbel",
        planes: Planes = "plain",
        seed: int | np.random.Generator | None = None,
        *,
        considered: int | None = None,
        value_scale: float | None = None,
        error_rate: float | None = None,
        c_puct: float | None = None,
        shortcuts: bool = True,
        draw_value: float = 0.0,
        skip_forced: bool = False,
        leaves_per_tree: int = 1,
        _solver: SolverHelp | None = None,
    ) -> None:
        self.game = game = as_game(game)
        self.planes: Planes = checked("planes", planes, Planes)
        is_generator = isinstance(seed, np.random.Generator)
        self.rng = np.random.default_rng(
            seed if is_generator else checked("seed", seed, Seed | None)
        )
        algorithm = checked("algorithm", algorithm, Algorithm)
        own = _own_settings(
            algorithm,
            considered=considered,
            value_scale=value_scale,
            error_rate=error_rate,
            c_puct=c_puct,
        )
        simulations = checked("simulations", simulations, Annotated[int, Range(0, 10**8)])
        unplayed = game.num_actions if _solver else min(own.get("considered", 0), game.num_actions)
        self._settings: dict[str, Any] = own | {
            "simulations": simulations,
            "is_puct": algorithm == "puct",
            "shortcuts": checked("shortcuts", shortcuts, bool),
            "draw_value": checked("draw_value", draw_value, Annotated[float, Range(-0.9, 0.9)]),
            "skip_forced": checked("skip_forced", skip_forced, bool),
            "leaves_per_tree": checked(
                "leaves_per_tree", leaves_per_tree, Annotated[int, Range(1, 1024)]
            ),
            "capacity": 1 + simulations + unplayed,
            "num_players": game.num_players,
            "num_sides": game.num_sides,
            "loss_value": game.loss_value,
        }
        self._tables = None
        if _solver and (facts := game.any_solver):
            self._settings |= _solver._asdict()
            buckets = _solver.num_tables * _SOLVER_BUCKETS
            self._tables = TranspositionTable.allocate(buckets, facts.new_stack())
        self.tree_bytes: int = self._settings["capacity"] * node_bytes(game)
        """The memory that each position takes."""
        self.evaluations = 0
        """The positions that evaluators have been given so far."""
        self._lock = Lock()
        self.forest = self._allocate(1)

    def run(
        self,
        positions: Sequence[State] | BatchEnv,
        evaluate: Evaluator,
        explore: bool = False,
        *,
        _seconds: float = math.inf,
    ) -> SearchResult:
        """Search each position, and leave it as it is.

        Args:
            positions: A list of unfinished states, or a `BatchEnv` for those on its rows.
            evaluate: Gets int8 observations and action masks, as a `BatchEnv` gives them. Returns
                `(leaves, actions)` logits, and `(leaves, seats)` values from -1 to 1, with the
                mover's first and the others in the order of their seats.
            explore: Whether to add the algorithm's noise at the root, as in self-play.
        """
        states, explore = _arrays(self.game, positions), checked("explore", explore, bool)
        if not callable(evaluate):
            raise InputError(f"evaluate must be a function, not {quote(evaluate)}")
        with self._lock:
            noise = (
                self._noise(states) if explore else np.zeros((len(states), self.game.num_actions))
            )
            return self._grow(states, noise, evaluate, _seconds)

    def _grow(
        self, states: Array, noise: Array, evaluate: Evaluator, seconds: float
    ) -> SearchResult:
        game, began, calls = self.game, monotonic(), 0
        if len(states) > len(self.forest.trees):
            self.forest = self._allocate(len(states))
        forest = self.forest
        forest.settings["simulations"] = self._settings["simulations"]
        count = _make_roots(forest, states, noise)
        while count:
            leaves = forest.states.take(forest.leaves[:count], axis=0)
            answer = evaluate(mover_planes(game, leaves, self.planes), action_masks(game, leaves))
            logits, values = _checked_answer(game, answer, count)
            self.evaluations, calls = self.evaluations + count, calls + 1
            if seconds < math.inf:
                self._fit_to_time(calls, monotonic() - began, seconds)
            count = _back_up_and_descend(game.rules, forest, self._tables, logits, values)
        found = SearchResult.zeros(game, len(states))
        read_results(game.rules, forest, found)
        return found

    def _compile_ahead(self) -> None:
        """Begin the longest compilation, which is half of a searching agent's first start."""
        answer = np.empty((2, 0, 0), np.float32)
        arguments = self.game.rules, self.forest, self._tables, *answer
        compile_ahead(f"{__name__}:_back_up_and_descend", self.game, *arguments)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"forest": self._allocate(0)}  # A copy needs no trees.

    def solver_table(self, row: int) -> TranspositionTable | None:
        return self._tables and table_of(self._tables, row, self._settings["num_tables"])

    def clear_solver_tables(self, count: int = 1) -> None:
        for table in filter(None, map(self.solver_table, range(count))):
            table.entries.view(np.int64)[:] = 0

    def _allocate(self, trees: int) -> Forest:
        what = f"{self._settings['simulations']:,} simulations in each of {trees:,} positions"
        require_memory(what, trees * self.tree_bytes)
        return Forest.allocate(self.game, trees, self._settings)

    def _noise(self, states: Array) -> Array:
        if self._settings["is_puct"]:
            return puct.sample_noise(action_masks(self.game, states), self.rng)
        return self.rng.gumbel(size=(len(states), self.game.num_actions))

    def _fit_to_time(self, calls: int, spent: float, seconds: float) -> None:
        """Forecast from the pace how many simulations fit, since sequential halving needs that."""
        settings = self._settings
        started = max(
            int(self.forest.nodes["started"][0]), calls * settings["leaves_per_tree"] // 2
        )
        forecast = int(started * seconds / spent) if spent * (1 + 1 / calls) < seconds else 0
        self.forest.settings["simulations"] = min(forecast, settings["simulations"])


def _own_settings(algorithm: str, **given: Any) -> dict[str, Any]:
    """An algorithm's settings with their defaults. Another's would have no effect."""
    own = _OWN_SETTINGS[algorithm]
    for name in given:
        if name not in own and given[name] is not None:
            raise InputError(f"{name} has no effect with algorithm {algorithm}: leave it out")
    return {
        name: default if given[name] is None else checked(name, given[name], kind)
        for name, (kind, default) in own.items()
    }


def _arrays(game: Game, positions: Sequence[State] | BatchEnv) -> Array:
    if isinstance(positions, BatchEnv):
        positions.require_reset()
        _require_game(game, positions.game)
        return positions.states.copy()
    if not isinstance(positions, Sequence) or isinstance(positions, str):
        raise InputError(
            f"positions must be a list of States or a BatchEnv, not {quote(positions)}"
        )
    for place, state in enumerate(limited("positions", positions, MOST_POSITIONS)):
        if not isinstance(state, State):
            raise InputError(f"positions[{place}] must be a State, not {quote(state)}")
        _require_game(game, state.game)
        if state.is_over:
            raise InputError(f"positions[{place}] has no move to search: its game is over")
    return np.array([state.array for state in positions], np.int32).reshape(-1, game.state_size)


def _require_game(game: Game, other: Game) -> None:
    if other is not game and other.rules_spec != game.rules_spec:
        raise InputError(f"this search was made for {game.spec}, not for {other.spec}")


def _checked_answer(game: Game, answer: Any, count: int) -> tuple[Array, Array]:
    """Compiled code checks nothing. Logits of minus infinity are fine, since networks mask so."""
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise InputError(f"evaluate must return (logits, values), not {quote(answer)}")
    logits, values = (np.require(np.asarray(each), np.float32, ["C", "A", "W"]) for each in answer)
    wanted = (count, game.num_actions), (count, game.num_players)
    if (logits.shape, values.shape) != wanted:
        raise InputError(
            f"evaluate gave logits of shape {logits.shape} and values of shape {values.shape}, not "
            f"{wanted[0]} and {wanted[1]}: a logit for each action, and a value for each seat"
        )
    if not logits.max() < math.inf:
        raise InputError(f"evaluate gave a logit of {logits.max()}")
    if not np.abs(values).max() <= 1 + _ROUNDING:
        worst = values.flat[np.abs(values).argmax()]
        raise InputError(f"evaluate gave a value of {worst:g}, and values run from -1 to 1")
    return logits, values
