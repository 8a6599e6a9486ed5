"""Where the learner's games come from: this machine's threads, or workers on a cluster."""

import functools
import time
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.networks.isolation import GlobalGenerators
from osotrio.agents.networks.model import Model
from osotrio.agents.networks.torch_model import device_of, load_weights
from osotrio.agents.parallel import Cluster
from osotrio.envs import Game
from osotrio.envs.core.observer import Planes
from osotrio.train.alphazero.self_play import Rollout, SelfPlay, warm_up
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.util import Array
from osotrio.util.threads import beside

Learn = Callable[[Callable[[], bool]], object]
"""Trains the model on earlier rollouts. It is given a way to ask whether a worker stands idle."""


class GameSource(Protocol):
    def play(self, model: Model, learn: Learn) -> Rollout:
        """Call `learn` once, while games are played, and return the next rollout."""

    def snapshot(self) -> dict[str, Array]: ...

    def restore(self, snapshot: dict[str, Array]) -> None: ...


class LocalGames:
    """Self-play beside the learner, and so one update behind it.

    It has a copy of the weights, and a seed from the learner for each rollout. So neither the
    number of threads nor the order in which they run changes anything.
    """

    def __init__(
        self, game: Game, settings: AlphaZeroSettings, rng: np.random.Generator, planes: Planes
    ) -> None:
        self._rng = rng
        self._games = SelfPlay(game, settings, rng, planes)
        self.snapshot, self.restore = self._games.snapshot, self._games.restore

    def play(self, model: Model, learn: Learn) -> Rollout:
        frozen = model.frozen()
        self._games.search.rng = np.random.default_rng(self._rng.integers(2**63))
        play = functools.partial(self._games.play, frozen.evaluator())
        if not model.architecture.is_ours and _plays_by_chance(frozen):
            learn(_never)  # Two threads would take the global generators' numbers in any order.
            return play()
        return beside(lambda: learn(_never), play)


def _plays_by_chance(model: Model) -> bool:
    return GlobalGenerators(0, device_of(model.network)).are_used_by(model.check)


def _never() -> bool:
    return False


class ClusterGames:
    """Self-play on a cluster. Each worker keeps its games, and plays on during training."""

    def __init__(
        self,
        game: Game,
        settings: AlphaZeroSettings,
        rng: np.random.Generator,
        planes: Planes,
        cluster: Cluster,
        should_stop: Callable[[], bool] = _never,
    ) -> None:
        self._task = game, settings
        self._rng = rng
        self._cluster = cluster
        self._should_stop = should_stop
        for worker in range(cluster.size):
            cluster.submit_to_host(worker, _warm_up, *self._task, settings.architecture(planes))
        cluster.wait()

    def play(self, model: Model, learn: Learn) -> Rollout:
        """The first rollout that any worker finishes. That worker goes on with these weights."""
        cluster = self._cluster
        learn(cluster.has_result)
        weights, rollout = cluster.share(model.weights(), "the weights"), None
        while rollout is None and cluster.wait(self._should_stop):
            worker, rollout = cluster.next_result()
            seed = int(self._rng.integers(2**63))
            cluster.submit_to_host(worker, _play, *self._task, model.architecture, weights, seed)
        return rollout or Rollout([], 0, 0, 0)

    def snapshot(self) -> dict[str, Array]:
        return {}

    def restore(self, snapshot: dict[str, Array]) -> None:
        """The workers begin new games."""


def _warm_up(
    kept: dict[str, Any], game: Game, settings: AlphaZeroSettings, architecture: Architecture
) -> None:
    """Compile on a worker before the run's clock starts."""
    warm_up(new_model(game, architecture), settings)


def _play(
    kept: dict[str, Any],
    game: Game,
    settings: AlphaZeroSettings,
    architecture: Architecture,
    weights: dict[str, Array],
    seed: int,
) -> Rollout:
    """Play a rollout on a worker. A new one begins from `seed`, so it repeats no counted game."""
    began = time.process_time()
    if not kept:
        torch.set_num_threads(1)
        kept["games"] = SelfPlay(game, settings, np.random.default_rng(seed), architecture.planes)
        kept["model"] = new_model(game, architecture)
    load_weights(kept["model"].network, weights)
    rollout: Rollout = kept["games"].play(kept["model"].evaluator())
    return rollout._replace(worker_seconds=time.process_time() - began)
