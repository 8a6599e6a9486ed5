"""A run keeps to its time, on a clock that the tests move, and stops if it diverges."""

import time

import pytest
import torch

from osotrio.agents import evaluate, make_agent
from osotrio.agents.networks.model_file import encode_model
from osotrio.agents.players.trained import PolicyAgent
from osotrio.agents.search.minimax import Minimax
from osotrio.envs import InputError
from osotrio.train.api import AlphaZeroSettings, PpoSettings, TrainConfig, TrainingDiverged, fit
from osotrio.train.runs.metrics import read_rows
from osotrio.train.trainer import evaluation
from support.runs import TINY_PPO, tiny

GRID = "oso:rows=3,cols=4"
BY_GAME = {"game": GRID, "steps": 1, "eval_games": None, "curve_games": None}


class Clock:
    """Time passes only in the methods that are given a cost."""

    def __init__(self, monkeypatch):
        self.now, self._patch = 0.0, monkeypatch
        monkeypatch.setattr(time, "monotonic", lambda: self.now)

    def charge(self, owner, name, seconds):
        method = getattr(owner, name)

        def slow(*arguments, **settings):
            self.now += seconds
            return method(*arguments, **settings)

        self._patch.setattr(owner, name, slow)


def test_one_seed_gives_one_table_on_any_clock(tmp_path, monkeypatch):
    def results(name):
        run = fit(tiny(tmp_path / name, **BY_GAME), quiet=True)
        rows = read_rows(run.folder / "metrics.jsonl")
        curve = [{key: row[key] for key in row if "/" in key} for row in rows]
        return run, curve, run.as_json().replace(str(run.folder), "")

    run, curve, table = results("quick")
    clock = Clock(monkeypatch)
    clock.charge(Minimax, "move", 100)
    clock.charge(PolicyAgent, "policies", 100)
    assert results("slow")[1:] == (curve, table)
    assert "worst_cases" in table
    assert curve[-1]["games/minimax"] == 100
    assert evaluate(run.agent, "minimax", games=800) == run.evaluation["minimax"]


def test_a_slow_game_gets_fewer_games(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "_SECONDS_PER_MOVE_AND_CELL", 1 / 144)  # A second a game.
    run = fit(tiny(tmp_path, **BY_GAME, minutes=1), quiet=True)
    assert [each.total.games for each in run.evaluation.values()] == [10, 10, 20]
    assert "games/random" not in read_rows(tmp_path / "metrics.jsonl")[-1]


def test_a_number_of_games_that_is_asked_for_is_played(tmp_path, monkeypatch):
    Clock(monkeypatch).charge(Minimax, "move", 100)
    run = fit(tiny(tmp_path, game=GRID, steps=1, eval_games=6, curve_games=4), quiet=True)
    assert run.evaluation["minimax"].total.games == 6
    assert read_rows(tmp_path / "metrics.jsonl")[-1]["games/minimax"] == 4


@pytest.mark.parametrize(
    "method",
    [
        {"algo": "alphazero", "alphazero": AlphaZeroSettings(learning_rate=1, layers=16)},
        {"ppo": PpoSettings(**TINY_PPO, learning_rate=1, layers=16)},
    ],
)
def test_a_diverging_run_stops_and_keeps_its_last_good_model(tmp_path, method):
    config = TrainConfig(
        game="oso:rows=3,cols=3", steps=50_000, out=tmp_path, curve_games=0, **method
    )
    with pytest.raises(TrainingDiverged, match=r"diverged.*learning_rate below 1") as caught:
        fit(config, quiet=True)
    assert caught.value.folder == tmp_path
    assert evaluate(tmp_path, "random", games=2).total.games == 2
    assert not (tmp_path / "evaluation.json").exists()


@pytest.mark.parametrize(("weight", "cause"), [(torch.nan, "weights"), (1e30, "outputs")])
def test_a_diverged_model_is_refused(tmp_path, weight, cause):
    model = make_agent("pretrained:simulations=0", "otrio").model
    with torch.no_grad():
        for tensor in model.network.parameters():
            tensor.fill_(weight)
    (tmp_path / "model.safetensors").write_bytes(encode_model(model))
    with pytest.raises(InputError, match=f"diverged: the network's {cause}"):
        make_agent(tmp_path)
