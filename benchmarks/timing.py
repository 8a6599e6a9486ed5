"""Rates in CPU time, measured so that a noisy machine treats every contestant alike."""

import statistics
import time
from collections.abc import Callable, Mapping

Workload = Callable[[], int]
"""Does the same work at each call, and returns how many moves that was."""


def rates(workloads: Mapping[str, Workload], rounds: int) -> dict[str, float]:
    """Median moves per CPU-second. The workloads take turns, after a round that warms them up."""
    measured: dict[str, list[float]] = {name: [] for name in workloads}
    for _ in range(1 + rounds):
        for name, workload in workloads.items():
            began = time.process_time()
            moves = workload()
            measured[name].append(moves / (time.process_time() - began))
    return {name: statistics.median(values[1:]) for name, values in measured.items()}


def print_table(columns: list[str], rows: list[list[str]]) -> None:
    for cells in (columns, ["---"] * len(columns), *rows):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
