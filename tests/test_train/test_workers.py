import threading
import types

import numpy as np
import pytest
import torch

from osotrio.envs import InputError, make_game
from osotrio.train.alphazero.learner import AlphaZeroLearner
from osotrio.train.alphazero.rollouts import ClusterGames, LocalGames
from osotrio.train.api import TrainConfig, fit
from support.networks import Net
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


@pytest.mark.parametrize("settings", [{"width": 16}, {"network": Net, "width": None}])
def test_a_run_with_workers_repeats_and_resumes_to_the_same_model(settings, tmp_path):
    whole, cut = (
        tiny_with("alphazero", tmp_path / name, settings, game=GRID, steps=12 * ROLLOUT, workers=3)
        for name in ("whole", "cut")
    )
    assert model_bytes(fit(whole, quiet=True)) == model_bytes(stopped_and_resumed(cut))


def test_workers_play_at_once_and_share_the_moves(tmp_path, monkeypatch):
    both, play, moves = threading.Barrier(2, timeout=60), LocalGames.play, []

    def play_together(games, model):
        both.wait()
        moves.append((rollout := play(games, model)).moves)
        return rollout

    monkeypatch.setattr(LocalGames, "play", play_together)
    fit(tiny_alphazero(tmp_path, game=GRID, workers=2), quiet=True)
    assert sum(moves) == 4 * ROLLOUT


def test_a_run_goes_on_with_another_number_of_workers(tmp_path):
    fit(tiny_alphazero(tmp_path, game=GRID, workers=2), quiet=True)
    for workers, rollouts in ((1, 5), (20, 6)):
        rows = []
        more = TrainConfig(resume=tmp_path, steps=rollouts * ROLLOUT, workers=workers)
        fit(more, quiet=True, on_progress=lambda _, so_far, rows=rows: rows.append(so_far[-1]))
        assert [row["steps"] for row in rows] == [rollouts * ROLLOUT]


def test_an_error_in_another_thread_ends_the_run(tmp_path, monkeypatch):
    failed, play = threading.Event(), LocalGames.play

    def play_only_here(games, model):
        if threading.current_thread() is not threading.main_thread():
            failed.set()
            raise InputError("a worker's fault")
        assert failed.wait(60)
        return play(games, model)

    monkeypatch.setattr(LocalGames, "play", play_only_here)
    with pytest.raises(InputError, match="a worker's fault"):
        fit(tiny_alphazero(tmp_path, game=GRID, workers=2), quiet=True)


def test_ppo_refuses_workers(tmp_path):
    with pytest.raises(InputError, match="workers has no effect, since it is for algo alphazero"):
        fit(tiny(tmp_path, workers=2))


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
    local, games = (
        LocalGames(game, settings, np.random.default_rng(0), "derived"),
        object.__new__(ClusterGames),
    )
    games._cluster, games.play = types.SimpleNamespace(has_result=lambda: is_waiting), local.play
    learner = AlphaZeroLearner(game, settings, 0, torch.device("cpu"), lambda *_: games)
    monkeypatch.setattr(learner, "_learn", lambda batch: steps.append(batch) or torch.zeros(3))
    for _ in range(6):
        learner.update(1.0)
    assert 8 * len(steps) / learner._buffer.added == pytest.approx(reuse, abs=0.05)
