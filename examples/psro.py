"""PSRO (Lanctot et al., 2017) for any number of seats: python examples/psro.py [ROUNDS] [GAME]

Each round solves the game between the population's members, and adds a best response to that
mixture. For alpha-rank and other meta-solvers, give the same payoffs to OpenSpiel.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osotrio.agents import crossplay
from osotrio.train.api import PpoSettings, TrainConfig, fit

Floats = NDArray[np.float64]

ITERATIONS = 5_000
STEP_SIZE = 0.05
LEAST_WEIGHT = 0.01  # Projected replicator dynamics keeps every member in play.


def values_against(returns: Floats, mixture: Floats) -> Floats:
    """Each member's return in a random seat, with each other seat sampled from the mixture."""
    seats, total = returns.shape[-1], np.zeros(len(mixture))
    for seat in range(seats):
        own = np.moveaxis(returns[..., seat], seat, 0)
        for _ in range(seats - 1):
            own = own @ mixture
        total += own
    return np.asarray(total / seats)


def meta_solver(returns: Floats) -> Floats:
    """The time average of projected replicator dynamics, with one mixture for all the seats."""
    mixture, total = np.full(len(returns), 1 / len(returns)), np.zeros(len(returns))
    for _ in range(ITERATIONS):
        mixture = mixture * np.exp(STEP_SIZE * values_against(returns, mixture))
        mixture = np.maximum(mixture / mixture.sum(), LEAST_WEIGHT)
        mixture /= mixture.sum()
        total += mixture
    return total / ITERATIONS


def grow(
    rounds: int, game: str = "otrio:num_players=3", steps: int = 300_000, games: int = 50
) -> tuple[dict[str, Any], Floats]:
    """The population by name, and its last mixture."""
    population: dict[str, Any] = {"random": "random"}
    mixture = np.ones(1)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(1, rounds + 1):
            league = PpoSettings(
                opponents=list(population.values()), opponent_weights=mixture, num_games=512
            )
            out = Path(folder, str(number))
            config = TrainConfig(
                game=game,
                steps=steps,
                seed=number,
                ppo=league,
                out=out,
                eval_games=0,
                curve_games=0,
            )
            population[f"response {number}"] = fit(config, quiet=True).agent
            returns = crossplay(population, game, games=games, seed=number, workers=1).returns
            gain = values_against(returns, np.append(mixture, 0))[-1]
            mixture = meta_solver(returns)
            print(f"round {number}: the response gains {gain:+.2f}; weights {mixture.round(2)}")
    return population, mixture


if __name__ == "__main__":
    grow(int(sys.argv[1]) if sys.argv[1:] else 5, *sys.argv[2:3])  # type: ignore[arg-type]
