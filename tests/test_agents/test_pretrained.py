import hashlib
import pickle
import shutil
import tomllib

import pytest

from osotrio.agents import evaluate, make_agent
from osotrio.agents.networks.model_file import read_model
from osotrio.agents.networks.shipped import PRETRAINED_SIMULATIONS, pretrained_path
from osotrio.agents.search.exact.positions import make_positions
from osotrio.envs import InputError, make_game
from osotrio.train.api import PpoSettings, TrainConfig, fit
from osotrio.train.trainer.plan import resolve
from osotrio.train.trainer.sources import load_sources
from support import DATA, ROOT
from support.runs import stopped_and_resumed, tiny_with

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


@pytest.mark.parametrize("diagonals", [False, True])
def test_with_manual_claims_it_circles_every_word_and_writes_as_it_would_without(diagonals):
    auto, manual = (
        make_game("oso", rows=5, cols=5, diagonals=diagonals, claims=claims)
        for claims in ("auto", "manual")
    )
    usual, agent = (make_agent("pretrained:simulations=0", game) for game in (auto, manual))
    careless, circled = make_agent("random", manual, seed=0), 0
    for _ in range(10):
        state = manual.new_state()
        while not state.is_over:
            is_ours = state.current_player == 0
            is_open = state.action_mask()[auto.num_actions : -1].any()
            move = manual.format_move((agent if is_ours else careless).act(state))
            assert not is_ours or move.startswith("circle") == is_open
            circled += is_ours and is_open
            state.apply(move)
    assert circled > 10
    state, twin = manual.new_state(), auto.new_state()
    while not state.is_over:
        if (action := agent.act(state)) < auto.num_actions:
            assert action == usual.act(twin)
            twin.apply(action)
        state.apply(action)
    assert state.scores() == twin.scores()


def test_a_run_with_manual_claims_resumes_against_it(tmp_path):
    settings = {"opponents": ["pretrained:simulations=0,temperature=1"]}
    config = tiny_with(
        "ppo", tmp_path, settings, game="oso:rows=3,cols=3,claims=manual", eval_games=0
    )
    assert stopped_and_resumed(config).agent.game.spec == config.game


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


@pytest.mark.parametrize("name", ["pretrained", "mcts"])
def test_a_name_wins_over_a_run_folder(name, tmp_path, monkeypatch):
    shutil.copytree(DATA / "format-1" / "otrio", tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert make_agent(name, "otrio").name == name
    assert (
        getattr(make_agent(name, "otrio").model, "architecture", None)
        != make_agent(f"./{name}").model.architecture
    )
    assert resolve(TrainConfig(init="pretrained"))[0].ppo.width == 64
    assert resolve(TrainConfig(init=f"file:{name}"))[0].ppo.width == 8


@pytest.mark.parametrize("spec", PRETRAINED_SIMULATIONS)
def test_each_is_small(spec):
    assert pretrained_path(make_game(spec)).stat().st_size < 2_000_000


def test_the_second_generation_keeps_its_files():
    """Before a newest model is replaced, its file must go into `v2`."""
    paths = (pretrained_path(make_game(spec), "pretrained-v2") for spec in PRETRAINED_SIMULATIONS)
    checksums = [hashlib.sha256(path.read_bytes()).hexdigest()[:8] for path in paths]
    assert checksums == ["78d873bd", "cbc826a7", "ecf24174", "faa133b0", "d855e57c", "12586555"]


def test_init_takes_the_model_that_it_names():
    with pytest.raises(InputError, match="holds a lines network"):
        resolve(TrainConfig(init="pretrained", ppo=PpoSettings(network="mlp")))
    assert resolve(TrainConfig(init="pretrained-v1"))[0].ppo.network == "mlp"


@pytest.mark.parametrize("name", ["pretrained", "pretrained-v1"])
@pytest.mark.parametrize("spec", PRETRAINED_SIMULATIONS)
def test_each_file_says_what_its_training_used(spec, name):
    used = read_model(pretrained_path(make_game(spec), name)).history.used_in_training
    had_solver = spec in (TWO_COLORS, "otrio:num_players=3") and name == "pretrained"
    assert used == ("solver greedy" if spec.startswith("oso") else "solver" * had_solver)


def test_a_run_goes_on_against_the_model_that_it_began_with(tmp_path):
    settings = {"opponents": ["pretrained:solver=false,simulations=2"]}
    fit(tiny_with("ppo", tmp_path, settings), quiet=True)
    (tmp_path / "opponents" / "0.safetensors").write_bytes(
        pretrained_path(make_game("otrio"), "pretrained-v1").read_bytes()
    )
    (agent,) = load_sources(*resolve(TrainConfig(resume=tmp_path))).settings.opponents
    assert (agent.model.architecture.network, agent._options) == ("mlp", (2, None, False, None))
