"""Where the learner's games come from: this process, or workers that run the same self-play."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.networks.model import Model
from osotrio.agents.parallel import Cluster
from osotrio.agents.search.gumbel.search import Search, SearchSettings
from osotrio.agents.search.openings import play_greedy_openings
from osotrio.envs import Game
from osotrio.envs.core.observer import Planes
from osotrio.envs.util import Array
from osotrio.train.alphazero.replay import Examples
from osotrio.train.alphazero.self_play import SelfPlay
from osotrio.train.alphazero.settings import ResolvedAlphaZero
from osotrio.train.runs.checkpoint import as_arrays


class Rollout(NamedTuple):
    examples: list[Examples]
    """The positions of the games that ended in it."""
    games: int
    moves: int
    worker_seconds: float = 0.0
    """CPU time outside this process."""


class LocalGames:
    def __init__(self, game: Game, settings: ResolvedAlphaZero, rng: np.random.Generator) -> None:
        self._settings = settings
        empties = settings.solver_empties
        search = SearchSettings(
            settings.simulations,
            settings.considered,
            value_scale=settings.value_scale,
            draw_value=settings.draw_value,
            solve_from=game.max_moves - empties if empties else None,
            solver_visits=settings.solver_visits,
            solves_every_move=True,
        )

        def opening(states: Array) -> None:
            play_greedy_openings(game, states, settings.opening_moves, rng, settings.opening_draws)

        searcher = Search(game, search, settings.num_games)
        self._games = SelfPlay(searcher, opening, settings.td_lambda, rng, settings.greedy_share)

    def play(self, model: Model) -> Rollout:
        steps, before = self._settings.rollout_steps, self._games.finished
        examples = self._games.play(model.evaluate, steps)
        return Rollout(examples, self._games.finished - before, steps * self._settings.num_games)

    def snapshot(self) -> dict[str, Array]:
        return self._games.snapshot()

    def restore(self, snapshot: dict[str, Array]) -> None:
        if snapshot:  # A run on a cluster saves no games in progress.
            self._games.restore(snapshot)


class ClusterGames:
    """Self-play on a cluster. Each worker keeps its games, and plays on during training."""

    def __init__(
        self,
        game: Game,
        settings: ResolvedAlphaZero,
        rng: np.random.Generator,
        cluster: Cluster,
        should_stop: Callable[[], bool] = lambda: False,
        planes: Planes = "derived",
    ) -> None:
        self._task = (game, settings, settings.architecture(planes))
        self._rng = rng
        self._cluster = cluster
        self._should_stop = should_stop
        for worker in range(cluster.size):
            cluster.submit_to_host(worker, _warm_up, *self._task)
        cluster.wait()

    def play(self, model: Model) -> Rollout:
        """The first rollout that any worker finishes. That worker goes on with these weights."""
        cluster = self._cluster
        arrays = as_arrays({name: each.cpu() for name, each in model.network.state_dict().items()})
        weights, rollout = cluster.share(arrays, "the weights"), None
        while rollout is None and cluster.wait(self._should_stop):
            worker, rollout = cluster.next_result()
            seed = int(self._rng.integers(2**63))
            cluster.submit_to_host(worker, _play, *self._task, weights, seed)
        return rollout or Rollout([], 0, 0)

    def snapshot(self) -> dict[str, Array]:
        return {}

    def restore(self, snapshot: dict[str, Array]) -> None:
        """The workers begin new games."""


def _warm_up(
    kept: dict[str, Any], game: Game, settings: ResolvedAlphaZero, architecture: Architecture
) -> None:
    """Compile on a worker before the run's clock starts."""
    brief = dataclasses.replace(settings, num_games=1, rollout_steps=2)
    LocalGames(game, brief, np.random.default_rng(0)).play(new_model(game, architecture))


def _play(
    kept: dict[str, Any],
    game: Game,
    settings: ResolvedAlphaZero,
    architecture: Architecture,
    weights: dict[str, Array],
    seed: int,
) -> Rollout:
    """Play a rollout on a worker. A new one begins from `seed`, so it repeats no counted game."""
    began = time.process_time()
    if not kept:
        torch.set_num_threads(1)
        kept["games"] = LocalGames(game, settings, np.random.default_rng(seed))
        kept["model"] = new_model(game, architecture)
    kept["model"].network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
    rollout: Rollout = kept["games"].play(kept["model"])
    return rollout._replace(worker_seconds=time.process_time() - began)
