"""A researcher's network gets all that ours get."""

import functools
import json
import sys

import pytest
import torch
from torch import nn

from osotrio.agents import evaluate, make_agent, tournament
from osotrio.agents.networks.architecture import DEFAULT_SIZES, Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.networks.modules import ConvNet, Mlp, PoolNet
from osotrio.envs import InputError, make_game
from osotrio.train.api import AlphaZeroSettings, PpoSettings, TrainConfig, fit, sweep
from osotrio.train.cli.main import main
from osotrio.train.trainer.plan import resolve
from support import positions_of
from support.networks import Net, Regularized, TiedAndFrozen
from support.runs import model_bytes, stopped_and_resumed, tiny_flags, tiny_with

NET = "python:support.networks.Net"
each_algo = pytest.mark.parametrize("algo", ["ppo", "alphazero"])


@each_algo
@pytest.mark.parametrize("network", [Regularized, TiedAndFrozen])
def test_it_resumes_exactly_and_plays_as_it_was_trained(algo, network, tmp_path):
    settings = {"network": network, "width": None}
    whole, broken = (
        tiny_with(algo, tmp_path / name, settings, game="otrio:num_players=3") for name in "ab"
    )
    run = fit(whole, quiet=True)
    assert model_bytes(stopped_and_resumed(broken)) == model_bytes(run)
    states, loaded = positions_of(run.agent.game), make_agent(run.folder, network=network)
    assert loaded.act_many(states) == [run.agent.act(state) for state in states]
    assert make_agent(run.folder, network=network, simulations=8).act(states[2]) in range(27)


@each_algo
def test_batch_norm_learns_its_statistics_only_in_training(algo, tmp_path):
    run = fit(tiny_with(algo, tmp_path, {"network": Regularized}), quiet=True)
    norm = run.agent.model.network.trunk[3]
    before = norm.running_mean.clone()
    evaluate(run.agent, "random", games=4)
    assert before.any()
    assert torch.equal(norm.running_mean, before)


def test_ppo_learns_with_dropout_and_batch_norm(tmp_path):
    settings = PpoSettings(network=Regularized, width=64, num_games=256, minibatches=8)
    config = TrainConfig(ppo=settings, steps=60_000, eval_games=2, curve_games=0, out=tmp_path)
    assert evaluate(fit(config, quiet=True).agent, "random").total.win_rate.low > 0.85


@each_algo
def test_frozen_weights_stay(algo, tmp_path):
    settings = {"network": TiedAndFrozen, "width": None}
    run = fit(tiny_with(algo, tmp_path, settings), quiet=True)
    first = min((run.folder / "checkpoints").iterdir(), key=lambda path: int(path.stem))
    early, late = make_agent(first, network=TiedAndFrozen).model.network, run.agent.model.network
    assert torch.equal(early.trunk[1].weight, late.trunk[1].weight)
    assert not torch.equal(early.policy.weight, late.policy.weight)


def returning(outputs):
    class Odd(Net):
        def forward(self, planes):
            return outputs(*super().forward(planes))

    return Odd


@each_algo
@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (returning(lambda logits, values: (logits[:, 1:], values)), r"logits of shape \(\d+, 26\)"),
        (returning(lambda logits, values: (logits, values[:, 0])), r"values of shape \(\d+,\)"),
        (returning(lambda logits, values: (logits.squeeze(), values)), r"logits of shape \(27,\)"),
        (returning(lambda logits, values: logits), "must return two tensors"),
        (returning(lambda logits, values: 1 / 0), "cannot read the derived planes.*ZeroDivision"),
        (nn.Flatten, r"must take \(input_shape, num_actions, num_values"),
        (Net((3, 3, 1), 27, 1), "takes the class Net itself"),
        ("python:support.networks.Missing", "has no Missing"),
        ("resnet", "must be mlp, conv, pool, lines or python:module.Class"),
    ],
)
def test_a_wrong_one_is_refused_before_anything_is_written(algo, network, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        fit(tiny_with(algo, tmp_path / "run", {"network": network}), quiet=True)
    assert not (tmp_path / "run").exists()


def test_a_model_file_imports_nothing_and_a_resumed_run_says_that_it_does(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_network.py").write_text("from support.networks import Net\n")
    name = "python:own_network.Net"
    assert main(["train", *tiny_flags("run"), "--ppo.network", name]) == 0
    assert "Importing" not in capsys.readouterr().err
    del sys.modules["own_network"]
    with pytest.raises(InputError, match=f"of the class {NET}.*network="):
        make_agent("run")
    assert "own_network" not in sys.modules
    assert main(["train", "--resume", "run", "--steps", "320", "--quiet"]) == 0
    assert f"Importing {name}" in capsys.readouterr().err
    assert main(["eval", f"run:network={name}", "--games", "2", "--opponent", "random"]) == 0


def test_one_without_an_importable_name_is_given_again_to_resume(tmp_path):
    network = functools.partial(Net, width=5)
    config = tiny_with("ppo", tmp_path, {"network": network, "width": None})
    with pytest.raises(InputError, match="give it again"):
        stopped_and_resumed(config)
    run = fit(TrainConfig(resume=tmp_path, ppo=PpoSettings(network=network)), quiet=True)
    assert run.agent.model.network.policy.in_features == 5


def test_another_class_does_not_fit(tmp_path):
    fit(tiny_with("ppo", tmp_path, {"network": Net}), quiet=True)
    with pytest.raises(InputError, match=r"do not fit.*is only in the network"):
        make_agent(tmp_path, network=Regularized)


def test_it_is_swept_beside_ours_and_enters_a_tournament_in_other_processes(tmp_path):
    class Local(Net):
        pass

    config = tiny_with("ppo", tmp_path / "sweep", {}, workers=2)
    rows = sweep(config, seeds=1, grid={"ppo.network": ["mlp", Local]}, quiet=True).rows
    assert all(row.cpu_minutes.mean > 0 and not row.failed for row in rows)
    stored = json.loads((tmp_path / "sweep" / "results.json").read_text())["rows"]
    assert [row["setting"]["ppo.network"] for row in stored] == ["mlp", "object:Local"]
    agents = [rows[0].folders[0], make_agent(rows[1].folders[0], network=Local)]
    here, there = (tournament(agents, games=4, workers=count) for count in (1, 2))
    assert here.records == there.records


def test_its_checkpoints_enter_a_tournament(tmp_path, capsys):
    run = fit(tiny_with("ppo", tmp_path / "run", {"network": Net}), quiet=True)
    flags = ["--games", "2", "--workers", "1", "--json", "--out", str(tmp_path / "played")]
    assert main(["tournament", "--checkpoints", f"{run.folder}:network={NET}", *flags]) == 0
    assert len(json.loads(capsys.readouterr().out)["standings"]) >= 4


@pytest.mark.parametrize("num_values", [1, 3])
def test_a_live_module_searches_and_stays_in_its_mode(num_values):
    game = make_game("otrio:num_players=3")
    module = Regularized(game.observation_shape, game.num_actions, num_values)
    agent = make_agent(module, game, simulations=200)
    assert game.format_move(agent.act(game.parse_position("Sa1 La3 Lb3 Sb1 Mc2 Ma2"))) == "Sc1"
    assert module.training
    assert not module.trunk[3].running_mean.any()


def test_a_live_module_reads_the_planes_that_it_is_told_to():
    game = make_game("oso:rows=3,cols=4")
    module = Net(game.derived_shape, game.num_actions, 2)
    assert make_agent(module, game, planes="derived").act(game.new_state()) in range(24)
    with pytest.raises(InputError, match="cannot read the plain planes"):
        make_agent(module, game)


@pytest.mark.parametrize("game", ["otrio", "oso"])
@pytest.mark.parametrize("network", DEFAULT_SIZES)
def test_each_of_ours_brings_its_own_width(game, network):
    for config in (
        TrainConfig(game=game, ppo=PpoSettings(network=network)),
        TrainConfig(game=game, algo="alphazero", alphazero=AlphaZeroSettings(network=network)),
    ):
        lines = 32 if game == "oso" else 64
        widths = {"mlp": 256, "conv": 24, "pool": 24, "lines": lines}
        assert resolve(config)[0].settings.width == widths[network]


@pytest.mark.parametrize("network", [Mlp, ConvNet, PoolNet])
@pytest.mark.parametrize("num_actions", [7, 42, 43, 50])
def test_ours_can_learn_every_action_of_any_game(network, num_actions):
    """Connect Four has 7 actions on 42 cells. A lone action beyond the cells' is a pass."""
    logits, _ = network((6, 7, 3), num_actions, 2, 8, 1)(torch.randn(4, 6, 7, 3))
    assert logits.shape == (4, num_actions)
    assert logits[:, : 42 if num_actions == 43 else None].std(dim=0).all()


def test_one_that_is_too_large_is_refused():
    with pytest.raises(InputError, match="the limit is 50,000,000"):
        new_model(make_game("oso"), Architecture("conv", 2048, 32))
