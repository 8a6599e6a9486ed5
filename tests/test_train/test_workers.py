import threading
import types

import numpy as np
import pytest
import torch

from osotrio.agents import evaluate
from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.networks.isolation import torch_defaults
from osotrio.agents.networks.model import sample_states
from osotrio.envs import InputError, make_game
from osotrio.envs.core.observer import mover_planes
from osotrio.train.alphazero.learner import AlphaZeroLearner
from osotrio.train.alphazero.self_play import SelfPlay
from osotrio.train.api import TrainConfig, fit, sweep
from osotrio.train.trainer.loop import Trainer
from osotrio.train.trainer.plan import resolve
from osotrio.util import threads
from osotrio.util.threads import beside, spread, workers
from support.networks import Net, Regularized
from support.runs import (
    ROLLOUT,
    model_bytes,
    settings_for,
    stopped_and_resumed,
    tiny,
    tiny_alphazero,
    tiny_with,
)

GRID = "oso:rows=4,cols=4"


class Noisy(Regularized):
    """Draws numbers as it plays, as well as in training."""

    def forward(self, planes):
        logits, values = super().forward(planes)
        return logits + torch.rand_like(logits), values


@pytest.mark.parametrize(
    ("algo", "game", "settings"),
    [
        ("alphazero", GRID, {"network": "lines", "width": 24, "batch_size": 64}),
        ("alphazero", GRID, {"network": "lines", "solver_empties": 8}),
        ("alphazero", "otrio:num_players=3", {"network": "mlp", "batch_size": 1024, "reuse": 40}),
        ("alphazero", GRID, {"network": Regularized, "width": None}),
        ("alphazero", GRID, {"network": Noisy, "width": None}),
        ("ppo", GRID, {"network": "lines", "num_games": 64, "minibatches": 2}),
        (
            "ppo",
            "otrio",
            {"network": "mlp", "num_games": 1024, "rollout_steps": 2, "minibatches": 1},
        ),
    ],
)
def test_the_model_does_not_depend_on_the_workers_or_on_a_stop(algo, game, settings, tmp_path):
    steps = 12 * ROLLOUT if algo == "alphazero" else 96 * settings["num_games"] // 8
    whole, cut = (
        tiny_with(algo, tmp_path / str(count), settings, game=game, steps=steps, workers=count)
        for count in (1, 5)
    )
    assert model_bytes(fit(whole, quiet=True)) == model_bytes(stopped_and_resumed(cut))


def test_a_torch_network_in_pieces_has_the_gradients_of_the_whole():
    game = make_game("otrio")
    model = new_model(game, Architecture("mlp", 16, 2))
    planes = torch.from_numpy(mover_planes(game, sample_states(game), "derived")).repeat(
        200, 1, 1, 1
    )
    sizes, results = [], []
    model.network.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    with torch_defaults(threads=1), workers(2):
        for logits, values in (model.network(planes.float()), model.differentiable(planes)):
            loss = (torch.linspace(0, 1, len(planes))[:, None] * (logits + values).sin()).mean()
            results.append(torch.autograd.grad(loss, model.network.parameters()))
    assert len(sizes) > 2
    torch.testing.assert_close(*results)


def test_a_users_network_gets_every_games_leaf_in_one_batch(tmp_path):
    sizes = set()

    class Counting(Net):
        def forward(self, planes):
            sizes.add(len(planes))
            return super().forward(planes)

    settings = {"network": Counting, "width": None, "num_games": 37}
    fit(tiny_with("alphazero", tmp_path, settings, game=GRID, workers=8, eval_games=0), quiet=True)
    assert 37 in sizes


@pytest.mark.parametrize("config", [tiny, tiny_alphazero])
def test_a_run_takes_the_cores_that_it_is_given_and_a_sweeps_run_one(config, tmp_path, monkeypatch):
    monkeypatch.setattr("osotrio.train.trainer.plan.cores", lambda: 6)
    crews, before = set(), threading.active_count()
    report = Trainer._report

    def noting(*arguments):
        crews.add(threads._this_thread.crew.size)
        report(*arguments)

    monkeypatch.setattr(Trainer, "_report", noting)
    for name, given, size in (("a", {}, 6), ("b", {"threads": 2}, 3), ("c", {"workers": 2}, 2)):
        run = fit(config(tmp_path / name, **given), quiet=True)
        assert (crews.pop(), crews) == (size, set())
        assert ("workers" in (run.folder / "config.toml").read_text()) == ("workers" in given)
    sweep(config(tmp_path / "sweep", workers=1), seeds=1, quiet=True)
    assert (crews, threading.active_count()) == ({1}, before)


def test_self_play_and_learning_run_at_once(tmp_path, monkeypatch):
    both, play, learn = threading.Barrier(2, timeout=60), SelfPlay.play, AlphaZeroLearner._catch_up
    config = tiny_alphazero(None, game=GRID)
    plan = resolve(config)[0]
    learner = AlphaZeroLearner(plan.game, plan.settings, 0, torch.device("cpu"))
    while "value_loss" not in learner.update(1.0):
        pass
    monkeypatch.setattr(SelfPlay, "play", lambda *given: (both.wait(), play(*given))[1])
    monkeypatch.setattr(
        AlphaZeroLearner, "_catch_up", lambda *given: (both.wait(), learn(*given))[1]
    )
    with workers(2):
        assert learner.update(1.0)["learning_rate"] > 0


def test_a_run_goes_on_with_another_number_of_workers(tmp_path):
    fit(tiny_alphazero(tmp_path, game=GRID, workers=2), quiet=True)
    for count, rollouts in ((1, 5), (20, 6)):
        rows = []
        more = TrainConfig(resume=tmp_path, steps=rollouts * ROLLOUT, workers=count)
        fit(more, quiet=True, on_progress=lambda _, so_far, rows=rows: rows.append(so_far[-1]))
        assert [row["steps"] for row in rows] == [rollouts * ROLLOUT]


def test_minimax_plays_the_same_games_on_any_number_of_workers():
    alone = evaluate("minimax", "random", GRID, games=20).records
    with workers(3):
        assert evaluate("minimax", "random", GRID, games=20).records == alone


def test_spread_keeps_the_order_and_uses_every_worker():
    everyone = threading.Barrier(3, timeout=60)
    with workers(3):
        assert spread(lambda item: (everyone.wait(), -item)[1], range(6)) == [0, -1, -2, -3, -4, -5]


def test_a_worker_that_has_finished_helps_the_one_beside_it():
    has_begun, both = threading.Event(), threading.Barrier(2, timeout=60)

    def other():
        has_begun.set()
        return spread(lambda _: both.wait(), range(2))

    with workers(2):
        assert sorted(beside(lambda: has_begun.wait(60), other)) == [0, 1]


def test_workers_that_race_for_pieces_lose_none():
    def pieces():
        return sum(sum(spread(np.sum, np.ones((4, 20_000)))) for _ in range(5))

    with workers(4):
        assert {beside(int, pieces) for _ in range(300)} == {400_000}


@pytest.mark.parametrize("error", [InputError, SystemExit])
def test_an_error_in_another_thread_reaches_the_caller(error):
    both = threading.Barrier(2, timeout=60)

    def fail_elsewhere(_):
        both.wait()
        if threading.current_thread() is not threading.main_thread():
            raise error("a worker's fault")

    with workers(2), pytest.raises(error, match="a worker's fault"):
        spread(fail_elsewhere, range(2))


@pytest.mark.parametrize(("is_waiting", "reuse"), [(False, 4), (True, 1)])
def test_the_learner_samples_less_while_a_clusters_worker_waits(is_waiting, reuse, monkeypatch):
    game, steps = make_game(GRID), []
    settings = settings_for(
        "alphazero",
        network="mlp",
        width=8,
        layers=1,
        num_games=32,
        simulations=2,
        batch_size=8,
        reuse=4,
    )
    local = SelfPlay(game, settings, np.random.default_rng(0), "derived")

    def play(model, learn):
        rollout = local.play(model.evaluator())
        learn(lambda: is_waiting)
        return rollout

    games = types.SimpleNamespace(play=play)
    learner = AlphaZeroLearner(game, settings, 0, torch.device("cpu"), lambda *_: games)
    monkeypatch.setattr(learner, "_learn", lambda batch: steps.append(batch) or torch.zeros(3))
    while not steps:
        learner.update(1.0)
    steps.clear()
    added = []
    for _ in range(7):
        added.append(learner._buffer.added)
        learner.update(1.0)
    assert 8 * len(steps) / (added[-1] - added[0]) == pytest.approx(reuse, abs=0.05)
