"""Print the table on Ray in docs/speed.md. It needs the machine to itself."""

import pickle
import time

import numpy as np
import torch
from timing import print_table

from osotrio.agents.networks.model import Model
from osotrio.agents.parallel.cluster import RayCluster, open_cluster
from osotrio.train.alphazero.learner import AlphaZeroLearner
from osotrio.train.alphazero.rollouts import ClusterGames, Learn, LocalGames
from osotrio.train.alphazero.self_play import Rollout
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.trainer.config import TrainConfig
from osotrio.train.trainer.plan import Plan, resolve

GAMES = ("otrio:colors_per_player=2", "oso")
WARM_UP_ROLLOUTS = 8  # Until games end at a steady rate.
ROLLOUTS = 24


class MeteredGames(LocalGames):
    seconds = 0.0
    rollouts: list[Rollout]

    def play(self, model: Model, learn: Learn) -> Rollout:
        learn(bool)
        began = time.process_time()
        self.rollouts.append(super().play(model, bool))
        self.seconds += time.process_time() - began
        return self.rollouts[-1]


def costs(plan: Plan, settings: AlphaZeroSettings) -> tuple[Model, list[str]]:
    """In one thread, so that self-play and learning share a clock."""
    games = MeteredGames(plan.game, settings, np.random.default_rng(0), plan.planes)
    learner = AlphaZeroLearner(plan.game, settings, 0, torch.device("cpu"), lambda *_: games)
    for count in (WARM_UP_ROLLOUTS, ROLLOUTS):
        games.seconds, games.rollouts, began = 0.0, [], time.process_time()
        for _ in range(count):
            learner.update(remaining=1.0)
    playing, finished = games.seconds, sum(rollout.games for rollout in games.rollouts)
    learning = time.process_time() - began - playing
    sent = sum(len(pickle.dumps(rollout)) for rollout in games.rollouts)
    weights = sum(each.nbytes for each in learner.trained.weights().values())
    return learner.trained, [
        f"{1000 * playing / finished:.1f} ms",
        f"{1000 * learning / finished:.1f} ms",
        f"{sent / finished / 1000:.1f} kB",
        f"{weights * ROLLOUTS / finished / 1000:.1f} kB",
        f"{playing / learning:.1f}",
        f"{settings.reuse * playing / learning:.1f}",
    ]


def games_a_second(model: Model, settings: AlphaZeroSettings, workers: int) -> float:
    """By the wall clock. The driver only hands out weights, since it has no core of its own."""
    cluster = RayCluster(workers, cpus_each=1)
    games = ClusterGames(model.game, settings, np.random.default_rng(0), "derived", cluster)
    for _ in range(workers * WARM_UP_ROLLOUTS):
        games.play(model, bool)
    began = time.monotonic()
    finished = sum(games.play(model, bool).games for _ in range(workers * ROLLOUTS))
    rate = finished / (time.monotonic() - began)
    cluster.close()
    return rate


def with_gain(one: float, two: float) -> list[str]:
    return [f"{one:,.0f}", f"{two:,.0f} ({two / one:.2f}×)"]


def column(game: str) -> list[str]:
    plan, _ = resolve(TrainConfig(game=game, algo="alphazero"))
    assert isinstance(plan.settings, AlphaZeroSettings)
    model, cells = costs(plan, plan.settings)
    with open_cluster("local", workers=2, cpus_each=1):
        return cells + with_gain(*(games_a_second(model, plan.settings, each) for each in (1, 2)))


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    names = [
        "self-play CPU time a game",
        "the learner's CPU time a game",
        "positions sent back, a game",
        "weights sent out, a game",
        "workers that a learner on one core keeps up with at the full `reuse`",
        "the same when each position is sampled once",
        "games/s from one worker on Ray",
        "games/s from two workers on Ray",
    ]
    rows = zip(names, *map(column, GAMES), strict=True)
    print_table(["", *(f"`{game}`" for game in GAMES)], [list(row) for row in rows])
