import pickle
import shutil
import tomllib

import pytest

from osotrio.agents import evaluate, make_agent
from osotrio.agents.networks.shipped import PRETRAINED_SIMULATIONS, pretrained_path
from osotrio.agents.search.exact.positions import make_positions
from osotrio.envs import make_game
from support import DATA, ROOT

TWO_COLORS = "otrio:colors_per_player=2"


@pytest.mark.parametrize("spec", PRETRAINED_SIMULATIONS)
def test_each_has_the_config_that_made_it(spec):
    agent = make_agent("pretrained", spec, simulations=0)
    config = tomllib.loads(
        (ROOT / "configs" / f"{pretrained_path(agent.game).stem}.toml").read_text()
    )
    assert config["game"] == spec
    settings = config["alphazero"] | {"planes": config.get("planes", "derived")}
    assert vars(agent.model.architecture).items() <= settings.items()


def test_with_the_solver_it_throws_nothing_away_and_without_it_leaves_it_alone():
    game = make_game("oso:reward=points")
    helped, alone = (
        make_agent("pretrained", game, simulations=16, solver=on) for on in (True, False)
    )
    positions = list(make_positions(game, 40, seed=1))
    assert all(values[helped.act(state)] == max(values.values()) for state, values in positions)
    assert any(values[alone.act(state)] < max(values.values()) for state, values in positions)


def test_search_alone_converts_the_two_colour_win_against_perfect_play():
    assert evaluate("pretrained:solver=false", "perfect", TWO_COLORS, games=4).seats[0].wins == 2


@pytest.mark.parametrize("spec", ["pretrained", "mcts:simulations=20000", "perfect"])
def test_a_copy_for_another_process_plays_alike_and_leaves_its_memory_behind(spec):
    agent = make_agent(spec, "otrio", seed=0)
    state, content = agent.game.parse_position("Sa1 Mb2"), pickle.dumps(agent)
    assert len(content) < 1_000_000
    assert pickle.loads(content).act(state) == agent.act(state)


def test_a_ppo_model_searches_too():
    agent = make_agent(DATA / "format-1" / "otrio", simulations=200, solver=False)
    state = agent.game.parse_position("Sa1 La3 Sb1")
    action, policy, _ = agent.analyze(state)
    assert (agent.game.format_move(action), policy[action]) == ("Sc1", 1)


def test_a_run_folder_that_took_the_name_first_keeps_it(tmp_path, monkeypatch):
    shutil.copytree(DATA / "format-1" / "otrio", tmp_path / "pretrained")
    monkeypatch.chdir(tmp_path)
    assert make_agent("pretrained").model.architecture.width == 8
