import pickle
import shutil
import tomllib

import pytest

from osotrio.agents import evaluate, make_agent, tournament
from osotrio.agents.networks.shipped import PRETRAINED_SIMULATIONS, pretrained_path
from osotrio.agents.search.exact.positions import make_positions
from osotrio.envs import make_game
from osotrio.train.api import PpoSettings, TrainConfig, fit
from osotrio.train.trainer.config import resolve
from osotrio.train.trainer.sources import with_sources
from support import DATA, ROOT
from support.runs import ROLLOUT, tiny_with

TWO_COLORS = "otrio:colors_per_player=2"


@pytest.mark.parametrize("spec", PRETRAINED_SIMULATIONS)
def test_each_has_the_config_that_made_it(spec):
    agent = make_agent("pretrained", spec, simulations=0)
    config = tomllib.loads(
        (ROOT / "configs" / f"{pretrained_path(agent.game).stem}.toml").read_text()
    )
    assert config["game"] == spec
    settings = config["alphazero"] | {"planes": config.get("planes", "derived")}
    assert vars(agent.model.architecture).items() <= (settings | {"seed": None}).items()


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


@pytest.mark.parametrize("spec", PRETRAINED_SIMULATIONS)
def test_each_is_small(spec):
    assert pretrained_path(make_game(spec)).stat().st_size < 2_000_000


@pytest.mark.parametrize(
    ("given", "network"),
    [({}, "lines"), ({"network": "mlp"}, "mlp"), ({"width": 256}, "mlp"), ({"layers": 3}, "lines")],
)
def test_init_takes_the_first_model_for_settings_that_fit_only_that(given, network):
    plan, _ = resolve(TrainConfig(init="pretrained", ppo=PpoSettings(**given)))
    assert plan.settings.network == with_sources(plan, None).init.target.architecture.network
    assert plan.settings.network == network


def test_a_run_goes_on_against_the_model_that_it_began_with(tmp_path):
    def opponent():
        plan, folder = resolve(TrainConfig(resume=tmp_path))
        agent = make_agent(with_sources(plan, folder).settings.opponents[0], plan.game)
        return agent.model.architecture.network, agent._options

    fit(
        tiny_with("ppo", tmp_path, {"opponents": ["pretrained:solver=false,simulations=2"]}),
        quiet=True,
    )
    assert opponent() == ("lines", (2, None, False))
    for name in ("opponents/0.safetensors", "fingerprints.json"):  # The first release had neither.
        (tmp_path / name).unlink()
    for _ in range(2):
        assert opponent() == ("mlp", (2, None, False))
        fit(TrainConfig(resume=tmp_path, steps=3 * ROLLOUT), quiet=True)


def test_a_tournament_goes_on_with_the_model_that_it_began_with(tmp_path):
    def records(spec, out=None):
        field = {"network": f"{spec}:simulations=0", "random": "random"}
        return tournament(field, TWO_COLORS, games=10, workers=1, out=out).records

    first = records("pretrained-v1", tmp_path)
    settings = tmp_path / "tournament.json"  # Make it as the first release wrote it.
    settings.write_text(settings.read_text().replace("pretrained-v1", "pretrained"))
    (tmp_path / "games.jsonl").unlink()
    assert records("pretrained", tmp_path) == first != records("pretrained", tmp_path / "new")
    assert records("pretrained", tmp_path / "new") == records("pretrained")
