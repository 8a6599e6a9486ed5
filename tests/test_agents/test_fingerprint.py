"""Stored results know an agent by its content."""

import functools
import importlib
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from osotrio.agents import make_agent, tournament
from osotrio.agents.players.fingerprint import fingerprint
from osotrio.envs import InputError, make_game
from support.networks import Net

GAME = make_game("oso:rows=3,cols=3")
SOURCE = """
import dataclasses, functools, random, threading
import numpy as np
from osotrio.agents import Agent

WEIGHTS, CORNERS = np.array([1.0, 2.0]), {"a1", "c1", "a3"}

@dataclasses.dataclass
class Settings:
    depth: int = 2

@functools.lru_cache
def place(offset=0):
    return int(WEIGHTS.argmin()) + offset

class Base(Agent):
    def pick(self, actions):
        return sorted(actions, key=lambda action: action % 5, reverse=False)[place()]

class Mine(Base):
    def __init__(self, game, bonus=1):
        super().__init__(game, "mine")
        self.settings, self.bonus = Settings(), bonus
        self.rng, self.lock = random.Random(), threading.Lock()

    def choose(self, state):
        return self.pick([a for a in state.legal_actions() if a not in CORNERS])

agent = Mine("oso:rows=3,cols=3")
"""


def fingerprint_of(source, module="notebook"):
    exec(source, names := {"__name__": module} if module else {})
    return fingerprint(names["agent"])


@pytest.mark.parametrize("module", ["__main__", None])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[1.0, 2.0]", "[3.0, 2.0]"),
        ('"a3"', '"c3"'),
        ("depth: int = 2", "depth: int = 3"),
        ("offset=0", "offset=1"),
        ("argmin", "argmax"),
        ("action % 5", "action % 7"),
        ("reverse=False", "reverse=True"),
        ("not in", "in"),
        ('cols=3")', 'cols=3", bonus=2)'),
    ],
)
def test_any_change_to_code_data_or_arguments_shows(module, old, new):
    assert fingerprint_of(SOURCE, module) == fingerprint_of(SOURCE, module)
    assert fingerprint_of(SOURCE.replace(old, new), module) != fingerprint_of(SOURCE, module)


def test_names_comments_and_docstrings_do_not():
    edited = SOURCE.replace("Mine", "Ours").replace(
        "actions):", 'actions):  # New.\n        "New."'
    )
    assert fingerprint_of(f"\n\n{edited}", "__main__") == fingerprint_of(SOURCE, "__main__")


def test_weights_layers_and_arguments_of_a_network_show():
    def network(activation):
        torch.manual_seed(0)
        made = Net(GAME.observation_shape, GAME.num_actions, 2)
        made.trunk[2] = activation
        return made

    trained = network(nn.ReLU())
    trained.value.bias.data += 1e-6
    others = map(network, (nn.ReLU(), nn.Tanh(), nn.LeakyReLU(0.1), nn.LeakyReLU(0.2)))
    agents = [make_agent(each, GAME) for each in (trained, *others)]
    agents += [make_agent(trained, GAME, **{name: 1}) for name in ("simulations", "temperature")]
    assert len(set(map(fingerprint, agents))) == len(agents)
    assert fingerprint(network(nn.ReLU())) == fingerprint(network(nn.ReLU()))
    assert fingerprint(network(nn.Dropout()).eval()) != fingerprint(network(nn.Dropout()))
    assert fingerprint(functools.partial(Net, (1,))) != fingerprint(functools.partial(Net, (2,)))


def play(agent, out, **settings):
    counts = []
    settings |= {"games": 4, "workers": 1, "on_progress": lambda done, _: counts.append(done)}
    tournament({"mine": agent, "random": "random"}, GAME, out=out, **settings)
    return counts[0]


def test_a_tournament_refuses_a_network_that_has_learned_since(tmp_path):
    network = Net(GAME.observation_shape, GAME.num_actions, 2)
    assert [play(network, tmp_path) for _ in range(2)] == [0, 4]
    games = (tmp_path / "games.jsonl").read_bytes()
    network.policy.bias.data[0] += 1
    with pytest.raises(InputError, match="the agent mine has changed"):
        play(network, tmp_path)
    assert (tmp_path / "games.jsonl").read_bytes() == games


def test_an_agent_that_changes_by_playing_is_still_the_same(tmp_path):
    def counting(calls):
        return lambda planes, mask: calls.append(1) or mask.argmax()

    agent = counting([])
    assert [play(each, tmp_path) for each in (agent, agent, counting([]))] == [0, 4, 4]


def test_a_new_process_goes_on_until_a_helper_is_edited(tmp_path):
    def run(hash_seed):
        program = "import sys; from osotrio.train.cli.main import main; sys.exit(main())"
        flags = ["python:mine.play", "random", "--games=4", "--workers=1", "--out=games"]
        return subprocess.run(
            [sys.executable, "-B", "-c", program, "tournament", f"--game={GAME.spec}", *flags],
            cwd=tmp_path,
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
        ).stderr

    (tmp_path / "helper.py").write_text(SOURCE)
    (tmp_path / "mine.py").write_text(
        "import helper\nplay = lambda planes, mask: helper.agent.pick(mask.nonzero()[0])\n"
    )
    assert "results.csv" in run("1")
    assert "4 of 4 games were already there" in run("2")
    (tmp_path / "helper.py").write_text(SOURCE.replace("% 5", "% 4"))
    assert "python:mine.play has changed" in run("2")


@pytest.mark.parametrize(
    "player",
    [
        "def play(planes, mask):\n    from study import helper\n    return helper.PLACE",
        "def play(planes, mask):\n    from .helper import PLACE\n    return PLACE",
        "from study import helper\nplay = lambda planes, mask, settings=helper: settings.PLACE",
    ],
)
def test_a_helper_counts_however_it_is_reached(player, tmp_path, monkeypatch):
    def with_helper(text):
        (tmp_path / "study" / "helper.py").write_text(text)
        found = fingerprint(importlib.import_module("study.mine").play)
        for name in ("study", "study.mine", "study.helper"):
            sys.modules.pop(name, None)
        return found

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "mine.py").write_text(player)
    assert with_helper("PLACE = 0") == with_helper("PLACE = 0") != with_helper("PLACE = -1")


@pytest.mark.parametrize("by_name", [False, True])
def test_workers_play_the_code_that_is_loaded_and_not_its_file(by_name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "places.py").write_text("PLACE = 0")
    (tmp_path / "placer.py").write_text(
        "import places\ndef play(planes, mask): return mask.nonzero()[0][places.PLACE]"
    )
    module = importlib.import_module("placer")
    module.places.PLACE = -1
    field = ["python:placer.play" if by_name else module.play, "random"]
    here, there = (tournament(field, GAME, games=20, workers=count).records for count in (1, 2))
    del sys.modules["placer"], sys.modules["places"]
    assert here == there


def test_an_agents_own_generator_does_not_repeat_itself_in_each_batch():
    class Shuffler:
        def __init__(self):
            self.rng = np.random.default_rng(0)

        def act(self, state):
            return self.rng.choice(state.legal_actions())

    field = {"made once": Shuffler(), "made for each batch": Shuffler}
    here, there = (
        tournament(field, GAME, games=100, opening_moves=0, workers=count).records
        for count in (1, 2)
    )
    assert len({record.moves for record in there}) == 100
    assert here == there
    assert field["made once"].rng.random() == Shuffler().rng.random()
