"""The oldest versions that pyproject.toml allows, in an install without torch."""

import json
import re
import subprocess
import tomllib

import pytest

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.networks.model_file import encode_model
from osotrio.envs import make_game
from support import ROOT

PYTHON = ROOT / ".venv-oldest" / "bin" / "python"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PROGRAM = """
import importlib.util
import gymnasium, numpy as np, pettingzoo
from osotrio.agents import Search, evaluate, make_agent, read_records, solve
from osotrio.envs import BatchEnv, make_game
from osotrio.train.cli.main import main
from osotrio.train.runs.config_file import format_config

for name in ("osotrio/Otrio-v0", "osotrio/Oso-v0"):
    env = pettingzoo.make("aec", name, render_mode="rgb_array")
    env.reset(seed=0)
    for agent in env.agent_iter():
        observation, _, is_over, _, _ = env.last()
        env.step(None if is_over else env.action_space(agent).sample(observation["action_mask"]))
    assert env.unwrapped.game_state.is_over and env.render().ndim == 3
    envs = gymnasium.make_vec(name, 4, opponent="greedy", derived_planes=True)
    envs.step(envs.reset(seed=0)[0]["action_mask"].argmax(axis=1))
batch = BatchEnv("otrio:num_players=3", 4, opening_moves=2)
batch.step(batch.reset(seed=0).action_mask.argmax(axis=1))

assert solve(make_game("otrio").new_state()).value == 1
state = make_game("otrio").parse_position("Sa1 La3 Sb1 Lb3")
no_opinion = lambda seen, masks: (np.zeros(masks.shape), np.zeros((len(seen), 2)))
found = Search(state.game, 64).run([state], no_opinion)
assert state.game.format_move(found.actions[0]) == "Sc1"
assert evaluate("mirror", "random", "oso", games=4).total.wins == 4
field = ["random", "minimax", "mcts:simulations=200"]
assert main(["tournament", *field, "--game=otrio", "--games=10", "--workers=2", "--out=t"]) == 0
assert len(read_records("t/games.jsonl")) == 30
assert format_config({"seed": 1}).endswith(b"seed = 1\\n")

assert not importlib.util.find_spec("torch")
agent = make_agent("pretrained", "oso", device="cpu")
assert agent.analyze(agent.game.parse_position("Oa1 Sb1")).action == agent.game.parse_move("Oc1")
assert make_agent("odd.safetensors:simulations=32").act(state) == found.actions[0]
assert main(["eval", "pretrained:simulations=0", "--grade", "--game=otrio"]) == 0
assert main(["compile", "--quiet"]) == 0
for command in ("train", "sweep --workers=1 --out=sweep", "eval pretrained-v1 --game=oso"):
    assert main(command.split()) == 2
"""


def as_numbers(version):
    return [int(part) for part in [*version.split("."), "0", "0"][:3]]


def test_the_list_without_torch_is_the_projects_own():
    heavy = ("torch", "sb3-contrib", "stable-baselines3", "tensorboard")
    _, *listed = (ROOT / "requirements-without-torch.txt").read_text().splitlines()
    assert listed == [each for each in PROJECT["dependencies"] if not each.startswith(heavy)]


def test_games_searches_agents_and_a_tournament_work_on_them(tmp_path):
    odd = new_model(make_game("otrio"), Architecture("lines", width=20, layers=1, draw_value=0.0))
    (tmp_path / "odd.safetensors").write_bytes(encode_model(odd))
    done = subprocess.run([PYTHON, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(re.findall("osotrio: error: .* needs PyTorch, which is not", done.stderr)) == 3
    assert not (tmp_path / "runs").exists()
    standings = json.loads((tmp_path / "t" / "results.json").read_text())["standings"]
    assert standings[-1]["agent"] == "random"


@pytest.mark.parametrize(
    "requirement", [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["notebook"]]
)
def test_each_lower_bound_is_tested_there_or_here(requirement):
    name, lowest = re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
    spelling = re.sub("[-_]", "[-_]", name)
    frozen = subprocess.run([PYTHON, "-m", "pip", "freeze"], capture_output=True, text=True).stdout
    both = frozen + (ROOT / "constraints.txt").read_text()
    tested = re.findall(rf"^{spelling}==([\d.]+)$", both, re.MULTILINE | re.IGNORECASE)
    assert as_numbers(lowest) in map(as_numbers, tested)
