"""Print the tables in docs/speed.md on training with more cores. It needs them to itself.

It takes about seven minutes.
"""

import contextlib
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

from timing import print_table
from trained import training_rate

from osotrio.agents.networks.lines import backward, forward, search
from osotrio.agents.search import minimax
from osotrio.train.api import TrainConfig, fit
from osotrio.util import threads
from osotrio.util.machine import cores

GAMES = ("otrio:colors_per_player=2", "oso")
SECONDS, ROUNDS, MANY = 8, 3, 16
COMPILED = [
    (search, "_search_rows"),
    (forward, "_evaluate_unchecked"),
    (backward, "_write_gradients"),
    (minimax, "advance"),
]
"""What the workers call without the GIL."""


def gain(game: str, algo: Any) -> list[str]:
    """With one worker and with all, in turns."""
    configs = [TrainConfig(game, algo, workers=count) for count in (1, cores())]
    rounds = [[training_rate(config, SECONDS) for config in configs] for _ in range(ROUNDS)]
    one, all_ = map(statistics.median, zip(*rounds, strict=True))
    return [f"`{game}`", algo, f"{one:,.0f}", f"{all_:,.0f} ({all_ / one:.2f}×)"]


def unspread_shares(game: str) -> list[str]:
    """Of the CPU time of a default run of one minute, whose work is cut up for many workers."""
    compiled: list[float] = []
    helping: list[float] = []
    marks = []

    def mark(*_: object) -> None:
        marks.append((time.process_time(), time.thread_time(), sum(compiled), sum(helping)))

    work = threads._Job.work
    timed_work, main = timed(work, helping), threading.current_thread()
    with contextlib.ExitStack() as held:
        for module, name in COMPILED:
            held.enter_context(
                mock.patch.object(module, name, timed(getattr(module, name), compiled))
            )
        held.enter_context(
            mock.patch.object(
                threads._Job,
                "work",
                lambda job: (timed_work if threading.current_thread() is main else work)(job),
            )
        )
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        config = TrainConfig(game, "alphazero", minutes=1, workers=MANY, out=folder, eval_games=0)
        fit(config, quiet=True, on_progress=mark)
    total, own, in_compiled, in_pieces = (b - a for a, b in zip(marks[0], marks[-1], strict=True))
    shares = (own - in_pieces) / total, 1 - in_compiled / total
    gains = (f"{1 / (share + (1 - share) / MANY):.1f}×" for share in reversed(shares))
    return [f"`{game}`", *(f"{share:.1%}" for share in shares), " to ".join(gains)]


def timed(function: Callable[..., Any], seconds: list[float]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        began, result = time.thread_time(), function(*arguments)
        seconds.append(time.thread_time() - began)
        return result

    return call


if __name__ == "__main__":
    print_table(
        ["game", "on the learner's thread alone", "outside compiled pieces", "estimated gain"],
        list(map(unspread_shares, GAMES)),
    )
    print_table(
        ["game", "method", "moves/s with one worker", f"with {cores()}"],
        [gain(game, algo) for algo in ("ppo", "alphazero") for game in GAMES],
    )
