"""Print the tables in docs/solved.md: python benchmarks/solver.py [TABLE ...]

Times are CPU seconds on one core, with the default limits.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable
from typing import TypeVar

from timing import print_table

from osotrio.agents import SolveLimitError, can_force_win, make_agent, solve
from osotrio.envs import State, make_game

Result = TypeVar("Result")

RESULTS = {1.0: "win", 0.0: "draw", -1.0: "loss"}
OTRIO = ["otrio", "otrio:ban_center=true", "otrio:colors_per_player=2"]
OTRIO += ["otrio:colors_per_player=2,ban_center=true"]
OPENINGS = ["Mb2", "Sb2", "Ma1", "Sa1", "Mb1", "Sb1"]
GRIDS = [(3, 3), (3, 4), (4, 4), (3, 6), (4, 5), (3, 7), (3, 8), (4, 6), (5, 5)]
PERFECT = [*OTRIO[2:], "oso:rows=3,cols=6,diagonals=true", "oso:rows=1,cols=18"]


def timed(work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def otrio() -> None:
    rows = []
    for spec in OTRIO:
        game = make_game(spec)
        solution, seconds = timed(solve, game.new_state())
        values, more = timed(getattr, solution, "action_values")
        cells = [RESULTS.get(values.get(game.parse_move(move), 2), "banned") for move in OPENINGS]
        rows.append(
            [f"`{spec}`", *cells, f"{solution.positions_visited:,}", f"{seconds + more:.1f}"]
        )
    print_table(["game", *OPENINGS, "positions", "seconds"], rows)


def coalitions() -> None:
    rows = []
    for players, ban in itertools.product((3, 4), (False, True)):
        start = make_game("otrio", num_players=players, ban_center=ban).new_state()
        for size in range(1, players):
            sets = list(itertools.combinations(range(players), size))
            answers, times = zip(*(timed(can_force_win, start, each) for each in sets), strict=True)
            able, unable = (
                ", ".join("+".join(map(str, each)) for each in itertools.compress(sets, chosen))
                for chosen in (answers, [not answer for answer in answers])
            )
            rows.append([f"`{start.game.spec}`", able, unable, f"{max(times):.1f}"])
    print_table(["game", "can force a win", "cannot", "most seconds"], rows)


def oso() -> None:
    def cells(rows: int, cols: int, diagonals: bool) -> list[str]:
        game = make_game("oso", rows=rows, cols=cols, diagonals=diagonals, reward="points")
        try:
            solution, seconds = timed(solve, game.new_state())
        except SolveLimitError:
            return ["unknown", "", "over the limit"]
        return [f"{solution.value:g}", f"{solution.positions_visited:,}", f"{seconds:.2f}"]

    rows = [[f"{r}×{c}", *cells(r, c, False), *cells(r, c, True)] for r, c in GRIDS]
    print_table(
        ["grid", "margin", "positions", "seconds", "with diagonals", "positions", "seconds"], rows
    )


def endings() -> None:
    def all_values(state: State) -> dict[int, float]:
        return solve(state).action_values

    game, rows = make_game("oso", reward="points"), []
    for empties in (18, 22, 26):
        times = []
        for seed in range(50):
            state, greedy = game.new_state(), make_agent("greedy", game, seed)
            for _ in range(64 - empties):
                state.apply(greedy.act(state))
            times.append(timed(all_values, state)[1])
        rows.append([str(empties), f"{statistics.median(times):.3f}", f"{max(times):.2f}"])
    print_table(["empty squares", "median seconds", "most seconds"], rows)


def perfect() -> None:
    """A new agent for each game, which has no proofs from earlier ones to help it."""
    rows = []
    for spec in PERFECT:
        game, times = make_game(spec), []
        for seed in range(60 if game.name == "otrio" else 12):
            agent = make_agent("perfect", game, seed)
            opponent = make_agent(("random", "greedy", "minimax")[seed % 3], game, seed)
            state = game.new_state(first_player=seed % 2)
            while not state.is_over:
                action, seconds = timed((opponent if state.current_player else agent).act, state)
                times += [] if state.current_player else [seconds]
                state.apply(action)
        rows.append(
            [f"`{spec}`", str(len(times)), f"{statistics.mean(times):.3f}", f"{max(times):.2f}"]
        )
    print_table(["game", "moves", "mean seconds", "most seconds"], rows)


if __name__ == "__main__":
    TABLES = {table.__name__: table for table in (otrio, coalitions, oso, endings, perfect)}
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
