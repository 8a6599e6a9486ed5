"""Plain planes, first weights, fixed opponents, and the agent during a run."""

import dataclasses
import json
import shutil

import numpy as np
import pytest

from osotrio.agents import Agent, evaluate, make_agent
from osotrio.envs import InputError, make_game
from osotrio.train.api import TrainConfig, fit, sweep
from osotrio.train.cli.main import main
from support import DATA, positions_of
from support.networks import Net
from support.runs import ROLLOUT, model_bytes, stopped_and_resumed, tiny, tiny_flags, tiny_with

PPO_OTRIO, PPO_OSO = DATA / "format-1" / "otrio", DATA / "format-1" / "oso"
HARDLY = {"learning_rate": 1e-9, "width": None}
each_algo = pytest.mark.parametrize("algo", ["ppo", "alphazero"])


def policies(agent):
    return np.array([agent.analyze(state).policy for state in positions_of(agent.game)])


@each_algo
@pytest.mark.parametrize("game", ["otrio", "oso:rows=3,cols=4,claims=manual"])
def test_plain_planes_are_what_the_network_reads_and_the_model_remembers(algo, game, tmp_path):
    seen = set()

    class Watching(Net):
        def forward(self, planes):
            seen.add(planes.shape[1:])
            return super().forward(planes)

    run = fit(
        tiny_with(algo, tmp_path, {"network": Watching}, game=game, planes="plain"), quiet=True
    )
    loaded = make_agent(run.folder, network=Watching, simulations=8)
    loaded.act(loaded.game.new_state())
    assert seen == {make_game(game).observation_shape}
    with pytest.raises(InputError, match="planes"):
        fit(TrainConfig(resume=tmp_path, planes="derived"), quiet=True)


@each_algo
@pytest.mark.parametrize(
    ("init", "game"),
    [
        ("pretrained", "otrio:num_players=3"),
        ("pretrained", "oso:rows=4,cols=5"),
        (PPO_OTRIO, "otrio"),
        (PPO_OSO / "model.safetensors", "oso:rows=5,cols=6"),
    ],
)
def test_a_run_starts_with_the_policy_of_its_init(algo, init, game, tmp_path):
    settings = HARDLY
    run = fit(tiny_with(algo, tmp_path, settings, game=game, init=init, steps=1), quiet=True)
    first = make_agent(init, game, simulations=0)
    assert policies(run.agent) == pytest.approx(policies(first), abs=1e-3)


@pytest.mark.parametrize(
    ("init", "game", "settings", "cause"),
    [
        (PPO_OTRIO, "oso", {}, "a model for otrio, not for oso"),
        (PPO_OTRIO, "otrio:num_players=4", {}, "do not fit mlp in otrio:num_players=4"),
        (PPO_OTRIO, "otrio", {"width": 16}, "has width 8, not 16"),
        (PPO_OTRIO, "otrio", {"network": "conv"}, "holds a mlp network"),
        ("pretrained", "oso:claims=manual", {}, "cannot play oso:claims=manual"),
        ("missing", "otrio", {}, "init: .*missing"),
    ],
)
def test_an_init_that_cannot_serve_is_refused_with_the_cause(init, game, settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        fit(tiny_with("ppo", tmp_path / "run", HARDLY | settings, game=game, init=init))
    assert not (tmp_path / "run").exists()


def test_a_network_that_depends_on_the_grid_stays_on_it(tmp_path):
    run = fit(tiny_with("ppo", tmp_path, {"network": "mlp"}, game="oso:rows=3,cols=4"), quiet=True)
    with pytest.raises(InputError, match="depend on the grid"):
        make_agent(run.folder, "oso:rows=4,cols=3")


def test_pretrained_plays_another_grid():
    result = evaluate("pretrained:simulations=0", "random", "oso:rows=10,cols=7", games=20)
    assert result.total.wins == 20


def test_a_run_resumes_exactly_after_its_sources_are_gone(tmp_path):
    source = shutil.copytree(PPO_OTRIO, tmp_path / "source")
    settings = {"opponents": ["self", "greedy", "mcts:simulations=5", f"{source}:temperature=1"]}
    whole, broken = (tiny_with("ppo", tmp_path / name, settings, init=source) for name in "ab")
    expected = model_bytes(fit(whole, quiet=True))
    assert model_bytes(stopped_and_resumed(broken)) == expected
    shutil.rmtree(source)
    longer = fit(TrainConfig(resume=broken.out, steps=5 * ROLLOUT), quiet=True)
    assert longer.model.num_timesteps == 5 * ROLLOUT


class Counting(Agent):
    def __init__(self, name):
        super().__init__("otrio", name)
        self.moves = 0

    def choose(self, state):
        self.moves += 1
        return state.legal_actions()[-1]


def test_opponents_share_the_games_and_a_repeated_one_gets_more(tmp_path):
    rare, common = Counting("rare"), Counting("common")
    settings = {"opponents": [rare, common, common, common], "num_games": 64}
    fit(tiny_with("ppo", tmp_path, settings, steps=2_000), quiet=True)
    assert common.moves / rare.moves == pytest.approx(3, rel=0.15)


def test_self_alone_is_the_default(tmp_path):
    named = fit(tiny_with("ppo", tmp_path / "a", {"opponents": ["self"]}), quiet=True)
    assert model_bytes(named) == model_bytes(fit(tiny(tmp_path / "b"), quiet=True))


def test_results_against_a_training_opponent_say_so(tmp_path, capsys):
    assert main(["train", *tiny_flags(tmp_path), "--ppo.opponents", "self", "minimax:depth=1"]) == 0
    assert "Training used minimax" in capsys.readouterr().out
    assert json.loads((tmp_path / "evaluation.json").read_text())["used_in_training"] == ["minimax"]


@pytest.mark.parametrize(
    ("opponents", "cause"),
    [([], "from 1 to 64 agents"), (["gredy"], "no agent or file"), ([PPO_OSO], "not for otrio")],
)
def test_wrong_opponents_are_refused_before_anything_is_written(opponents, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        fit(tiny_with("ppo", tmp_path / "run", {"opponents": opponents}), quiet=True)
    assert not (tmp_path / "run").exists()


@each_algo
def test_on_progress_gets_the_agent_as_it_was_and_changes_nothing(algo, tmp_path):
    agents, seen = [], []

    def keep(done, rows, agent):
        evaluate(agent, "random", games=2)
        agents.append(agent)
        seen.append(policies(agent))

    run = fit(tiny_with(algo, tmp_path / "a", {}), quiet=True, on_progress=keep)
    assert np.array_equal(policies(agents[0]), seen[0])
    assert not np.array_equal(seen[0], seen[-1])
    assert np.array_equal(policies(run.agent), seen[-1])
    assert model_bytes(run) == model_bytes(fit(tiny_with(algo, tmp_path / "b", {}), quiet=True))


def test_a_sweep_compares_an_init_with_none_and_results_name_it(tmp_path):
    first = fit(tiny(tmp_path / "first"), quiet=True)
    rows = sweep(tiny(tmp_path / "both"), seeds=1, grid={"init": [None, first]}, quiet=True).rows
    fresh, warm = (row.folders[0] for row in rows)
    assert rows[0].setting == {"init": "scratch"}
    assert (fresh / "model.safetensors").read_bytes() == model_bytes(first)
    assert json.loads((warm / "evaluation.json").read_text())["init"] == str(first.folder)
    assert "It began from" in str(fit(TrainConfig(resume=warm), quiet=True))
    assert "It began from" not in str(first)


def test_a_model_file_alone_says_what_its_training_and_its_inits_used(tmp_path, capsys):
    first = fit(tiny_with("ppo", tmp_path / "a", {"opponents": "minimax:depth=1"}), quiet=True)
    second = fit(
        tiny_with(
            "ppo", tmp_path / "b", {"opponents": ["random", make_agent(first.folder)]}, init=first
        ),
        quiet=True,
    )
    shared = shutil.copy(second.folder / "model.safetensors", tmp_path / "shared.safetensors")
    assert main(["eval", str(shared), "--games", "2", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (
        report["used_in_training"] == second.to_dict()["used_in_training"] == ["random", "minimax"]
    )
    assert report["init"].startswith("the model ")
    assert str(tmp_path).encode() not in model_bytes(second)


def test_an_init_of_its_class_s_own_width_refuses_another(tmp_path):
    first = fit(tiny_with("ppo", tmp_path / "first", {"network": Net, "width": None}), quiet=True)
    wider = tiny_with("ppo", tmp_path / "second", {"network": Net, "width": 32})
    with pytest.raises(InputError, match="its class's own width, not 32"):
        fit(dataclasses.replace(wider, init=first.folder), quiet=True)


def test_a_second_opponents_flag_is_refused(tmp_path, capsys):
    twice = ["--ppo.opponents", "greedy", "--ppo.opponents", "self"]
    assert main(["train", *tiny_flags(tmp_path), *twice]) == 2
    assert "once, with all its values" in capsys.readouterr().err
