"""Print the tables in docs/cluster.md. It takes a few minutes, and needs the machine to itself."""

import cProfile
import functools
import pickle
import pstats
import time
from typing import Any

import numpy as np
import torch
from timing import print_table

from osotrio.agents.networks.model import Model
from osotrio.agents.parallel.cluster import RayCluster, open_cluster
from osotrio.train.alphazero.learner import AlphaZeroLearner
from osotrio.train.alphazero.rollouts import ClusterGames, LocalGames, Rollout, ThreadedGames
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.trainer.config import TrainConfig
from osotrio.train.trainer.plan import Plan, resolve

GAMES = ("otrio:colors_per_player=2", "oso")
WARM_UP_ROLLOUTS = 8  # Until games end at a steady rate.
ROLLOUTS = 24


class MeteredGames(LocalGames):
    seconds = 0.0
    rollouts: list[Rollout]

    def play(self, model: Model) -> Rollout:
        began = time.process_time()
        self.rollouts.append(super().play(model))
        self.seconds += time.process_time() - began
        return self.rollouts[-1]


def costs(plan: Plan, settings: AlphaZeroSettings) -> tuple[Model, list[str]]:
    """In one process, so that self-play and learning share a clock."""
    games = MeteredGames(plan.game, settings, np.random.default_rng(0), plan.planes)
    learner = AlphaZeroLearner(plan.game, settings, 0, torch.device("cpu"), lambda *_: games)
    for count in (WARM_UP_ROLLOUTS, ROLLOUTS):
        games.seconds, games.rollouts, began = 0.0, [], time.process_time()
        goal = learner.updates + count
        while learner.updates < goal:
            learner.update(remaining=1.0)
    playing, finished = games.seconds, sum(rollout.games for rollout in games.rollouts)
    learning = time.process_time() - began - playing
    sent = sum(len(pickle.dumps(rollout)) for rollout in games.rollouts)
    weights = sum(each.nbytes for each in learner.trained.network.state_dict().values())
    return learner.trained, [
        f"{1000 * playing / finished:.1f} ms",
        f"{1000 * learning / finished:.1f} ms",
        f"{sent / finished / 1000:.1f} kB",
        f"{weights * ROLLOUTS / finished / 1000:.1f} kB",
        f"{playing / learning:.1f}",
        f"{settings.reuse * playing / learning:.1f}",
        f"{python_share(learner):.0%}",
    ]


def python_share(learner: AlphaZeroLearner) -> float:
    """Of training's time, what is outside compiled functions, NumPy's and torch's among them."""
    with cProfile.Profile() as profile:
        for _ in range(3):
            learner.update(remaining=1.0)
    functions = pstats.Stats(profile).get_stats_profile().func_profiles.values()
    compiled = ("~", "expansion.py", "results.py", "observer.py", "compiled.py", "graph.py")
    interpreted = sum(f.tottime for f in functions if not f.file_name.endswith(compiled))
    return interpreted / sum(each.tottime for each in functions)


def games_a_second(model: Model, settings: AlphaZeroSettings, workers: int) -> float:
    """By the wall clock. The driver only hands out weights, since it has no core of its own."""
    cluster = RayCluster(workers, cpus_each=1)
    games = ClusterGames(model.game, settings, np.random.default_rng(0), "derived", cluster)
    for _ in range(workers * WARM_UP_ROLLOUTS):
        games.play(model)
    began = time.monotonic()
    finished = sum(games.play(model).games for _ in range(workers * ROLLOUTS))
    rate = finished / (time.monotonic() - began)
    cluster.close()
    return rate


def trained_a_second(plan: Plan, settings: AlphaZeroSettings, workers: int) -> float:
    """Games by the wall clock, with learning, on this machine's threads."""
    source: Any = functools.partial(ThreadedGames, workers=workers) if workers > 1 else LocalGames
    torch.manual_seed(0)
    learner = AlphaZeroLearner(plan.game, settings, 0, torch.device("cpu"), source)
    while learner.updates < WARM_UP_ROLLOUTS:
        learner.update(remaining=1.0)
    began = time.monotonic()
    finished = sum(learner.update(remaining=1.0)["games"] for _ in range(ROLLOUTS))
    return finished / (time.monotonic() - began)


def with_gain(one: float, two: float) -> list[str]:
    return [f"{one:,.0f}", f"{two:,.0f} ({two / one:.2f}×)"]


def column(game: str) -> list[str]:
    plan, _ = resolve(TrainConfig(game=game, algo="alphazero"))
    assert isinstance(plan.settings, AlphaZeroSettings)
    model, cells = costs(plan, plan.settings)
    cells += with_gain(*(trained_a_second(plan, plan.settings, workers) for workers in (1, 2)))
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
        "workers that one learner keeps up with at the full `reuse`",
        "the same when each position is sampled once",
        "share of training's time in Python's own code",
        "games/s in training, `--workers 1`",
        "games/s in training, `--workers 2`",
        "games/s from one worker on Ray",
        "games/s from two workers on Ray",
    ]
    rows = zip(names, *map(column, GAMES), strict=True)
    print_table(["", *(f"`{game}`" for game in GAMES)], [list(row) for row in rows])
