"""Evaluates one agent against several opponents, with progress."""

from collections.abc import Sequence
from typing import Any

from osotrio.agents import Agent, Evaluation, evaluate
from osotrio.train.util.progress import Display


def evaluate_against(
    agent: Agent | str,
    opponents: Sequence[str],
    games: Sequence[int],
    display: Display,
    **settings: Any,
) -> list[Evaluation]:
    """An evaluation for each opponent, of so many games. `settings` are those of `evaluate`."""
    played = 0
    with display.task("evaluating") as show:

        def count(finished: int) -> None:
            nonlocal played
            played += finished
            show(min(played / sum(games), 1.0), f"{played:,} games")

        return [
            evaluate(agent, opponent, games=number, on_progress=count, **settings)
            for opponent, number in zip(opponents, games, strict=True)
        ]
