"""How cost grows with the batch and the grid, what a second core gives, and the time to start."""

import concurrent.futures
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from collections.abc import Callable, Sequence

import loky
import workloads
from timing import Workload, print_table, rates

from osotrio.envs import BatchEnv

SIZES = [
    ("otrio", 1_024),
    ("otrio", 10_240),
    ("oso", 1_024),
    ("oso", 10_240),
    ("oso:rows=25,cols=26", 1_024),
]
FIRST_MOVES = {
    "an AEC environment's": """
import pettingzoo, osotrio.envs
env = pettingzoo.make("aec", "{id}")
env.reset()
env.step(env.last()[0]["action_mask"].argmax())
""",
    "`pretrained`'s": """
from osotrio.agents import make_agent
agent = make_agent("pretrained", "{game}")
agent.act(agent.game.new_state())
""",
}


def sizes() -> None:
    loops = {str(size): workloads.batch_loop(size[0], 128, size[1]) for size in SIZES}
    measured, rows = rates(loops, rounds=5), []
    for spec, games in SIZES:
        tracemalloc.start()
        batch = BatchEnv(spec, games, copy=False)
        batch.step(batch.reset().action_mask.argmax(axis=1))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        nanoseconds = 1e9 / measured[str((spec, games))]
        rows.append([f"`{spec}`", f"{games:,}", f"{nanoseconds:.0f}", f"{peak / games:,.0f}"])
    print_table(["game", "batch", "ns a move", "peak bytes a game"], rows)


def start_up(games: Sequence[str]) -> list[list[str]]:
    """A whole process, by the wall clock."""
    rows = []
    for whose, program in FIRST_MOVES.items():
        cold, warm = [f"{whose} first move, nothing compiled"], ["the same with a warm cache"]
        for game in games:
            with tempfile.TemporaryDirectory() as cache:
                start = functools.partial(
                    subprocess.run,
                    [sys.executable, "-c", program.format(game=game, id=workloads.IDS[game])],
                    env=os.environ | {"NUMBA_CACHE_DIR": cache},
                    stderr=subprocess.DEVNULL,
                    check=True,
                )
                cold.append(f"{_wall_seconds(start):.1f} s")
                warm.append(f"{statistics.median(_wall_seconds(start) for _ in range(3)):.1f} s")
        rows += [cold, warm]
    return rows


def second_process(game: str) -> str:
    with loky.ProcessPoolExecutor(2) as pool:
        return _speed_up(lambda count: list(pool.map(_step_batches, [game] * count)))


def second_thread(game: str) -> str:
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        return _speed_up(lambda count: list(pool.map(_step_batches, [game] * count)))


def _speed_up(work: Callable[[int], object]) -> str:
    """`work(n)` does `n` equal jobs on `n` cores."""
    work(2)
    ratios = [2 * _wall_seconds(lambda: work(1)) / _wall_seconds(lambda: work(2)) for _ in range(5)]
    return f"{statistics.median(ratios):.2f}×"


def _step_batches(game: str) -> None:
    loop = _loop(game, threading.get_ident())
    for _ in range(20):
        loop()


@functools.cache
def _loop(game: str, thread: int) -> Workload:
    """A batch for each thread."""
    return workloads.batch_loop(game, 128)


def _wall_seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
