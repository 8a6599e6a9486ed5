"""Where the learner's games come from: this thread, others beside it, or workers on a cluster."""

import concurrent.futures
import dataclasses
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.networks.model import Model, copy_of
from osotrio.agents.parallel import Cluster
from osotrio.envs import Game
from osotrio.envs.core.observer import Planes
from osotrio.train.alphazero.replay import Examples
from osotrio.train.alphazero.self_play import SelfPlay
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.runs.checkpoint import as_arrays
from osotrio.util import Array

_SHARDS_PER_WORKER = 3  # So that a thread which finishes early finds more to do.


class Rollout(NamedTuple):
    examples: list[Examples]
    """The positions of the games that ended in it."""
    games: int
    moves: int
    evaluations: int
    worker_seconds: float = 0.0
    """CPU time outside this process."""


class LocalGames:
    def __init__(
        self, game: Game, settings: AlphaZeroSettings, rng: np.random.Generator, planes: Planes
    ) -> None:
        self._settings = settings
        self.games = SelfPlay(game, settings, rng, planes)

    def play(self, model: Model) -> Rollout:
        games, steps = self.games, self._settings.rollout_steps
        games.finished = games.search.evaluations = 0
        examples, moves = games.play(model.evaluator(), steps), steps * self._settings.num_games
        return Rollout(examples, games.finished, moves, games.search.evaluations)

    def snapshot(self) -> dict[str, Array]:
        return self.games.snapshot()

    def restore(self, snapshot: dict[str, Array]) -> None:
        self.games.restore(snapshot)


class ThreadedGames:
    """Self-play on several threads, which compiled code and torch leave free to run at once.

    The games are split into shards. Each takes a seed from the learner for every rollout, and plays
    with a copy of the weights, so the order in which the threads run changes nothing.
    """

    def __init__(
        self,
        game: Game,
        settings: AlphaZeroSettings,
        rng: np.random.Generator,
        planes: Planes,
        workers: int,
    ) -> None:
        self._rng = rng
        self._workers = workers
        count = min(workers * _SHARDS_PER_WORKER, settings.num_games)
        self._rows = np.array_split(np.arange(settings.num_games), count)
        self._shards = [
            LocalGames(game, dataclasses.replace(settings, num_games=len(rows)), rng, planes)
            for rows in self._rows
        ]

    def play(self, model: Model, meanwhile: Callable[[], None]) -> Rollout:
        """This thread calls `meanwhile`, which may train the model, and then helps to play."""
        frozen = model._replace(network=copy_of(model.network))
        for shard, seed in zip(
            self._shards, self._rng.integers(2**63, size=len(self._shards)), strict=True
        ):
            shard.games.search.rng = np.random.default_rng(seed)
        waiting, played = iter(self._shards), dict[LocalGames, Rollout]()

        def play_shards() -> None:
            own = frozen._replace(network=copy_of(frozen.network))  # It may keep tensors.
            for shard in waiting:
                played[shard] = shard.play(own)

        with concurrent.futures.ThreadPoolExecutor(self._workers - 1) as threads:
            others = [threads.submit(play_shards) for _ in range(self._workers - 1)]
            meanwhile()
            play_shards()
            for other in others:
                other.result()
        examples, *counts = zip(*map(played.__getitem__, self._shards), strict=True)
        return Rollout([each for listed in examples for each in listed], *map(sum, counts))

    def snapshot(self) -> dict[str, Array]:
        parts = [shard.snapshot() for shard in self._shards]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def restore(self, snapshot: dict[str, Array]) -> None:
        for shard, rows in zip(self._shards, self._rows, strict=True):
            shard.restore({name: array[rows] for name, array in snapshot.items()})


class ClusterGames:
    """Self-play on a cluster. Each worker keeps its games, and plays on during training."""

    def __init__(
        self,
        game: Game,
        settings: AlphaZeroSettings,
        rng: np.random.Generator,
        planes: Planes,
        cluster: Cluster,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self._task = game, settings
        self._rng = rng
        self._cluster = cluster
        self._should_stop = should_stop
        for worker in range(cluster.size):
            cluster.submit_to_host(worker, _warm_up, *self._task, settings.architecture(planes))
        cluster.wait()

    def play(self, model: Model) -> Rollout:
        """The first rollout that any worker finishes. That worker goes on with these weights."""
        cluster = self._cluster
        arrays = as_arrays({name: each.cpu() for name, each in model.network.state_dict().items()})
        weights, rollout = cluster.share(arrays, "the weights"), None
        while rollout is None and cluster.wait(self._should_stop):
            worker, rollout = cluster.next_result()
            seed = int(self._rng.integers(2**63))
            cluster.submit_to_host(worker, _play, *self._task, model.architecture, weights, seed)
        return rollout or Rollout([], 0, 0, 0)

    def is_waiting(self) -> bool:
        """Whether a worker has finished, and stands idle until the next `play`."""
        return self._cluster.has_result()

    def snapshot(self) -> dict[str, Array]:
        return {}

    def restore(self, snapshot: dict[str, Array]) -> None:
        """The workers begin new games."""


def _warm_up(
    kept: dict[str, Any], game: Game, settings: AlphaZeroSettings, architecture: Architecture
) -> None:
    """Compile on a worker before the run's clock starts."""
    brief = dataclasses.replace(settings, num_games=1, rollout_steps=2)
    games = LocalGames(game, brief, np.random.default_rng(0), architecture.planes)
    games.play(new_model(game, architecture))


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
        kept["games"] = LocalGames(game, settings, np.random.default_rng(seed), architecture.planes)
        kept["model"] = new_model(game, architecture)
    kept["model"].network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
    rollout: Rollout = kept["games"].play(kept["model"])
    return rollout._replace(worker_seconds=time.process_time() - began)
