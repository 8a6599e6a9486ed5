import json
import sys

import numpy as np
import pytest

from osotrio.agents import evaluate, make_agent
from osotrio.envs import IllegalMoveError, InputError
from osotrio.train.cli.main import main
from support import position

MODULE = """
from osotrio.agents import Agent

def function(observation, mask):
    return mask.argmax()

class Subclass(Agent):
    def choose(self, state):
        return state.legal_actions()[0]

class Callable:
    def __call__(self, observation, mask):
        return mask.argmax()

class Acting:
    def __init__(self, game, seed):
        assert (game.spec, type(seed)) == ("otrio", int)

    def act(self, state):
        action = state.legal_actions()[0]
        state.apply(action)
        return action

class Demanding:
    def __init__(self, weights):
        pass

instance = Callable()
number = 3
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "my_players.py").write_text(MODULE)
    (tmp_path / "my_broken.py").write_text("1 / 0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield
    sys.modules.pop("my_players", None)


@pytest.mark.parametrize("derived_planes", [False, True])
def test_a_function_gets_the_movers_observation_and_mask(derived_planes):
    state, seen = position("oso:rows=3,cols=3", "Oa1 Sb1 Oc1 Sa3"), []
    agent = make_agent(
        lambda *given: seen.extend(given) or np.int8(3), state.game, derived_planes=derived_planes
    )
    assert agent.act(state) == 3
    np.testing.assert_equal(seen, [state.observation(1, derived_planes), state.action_mask()])


def test_a_functions_illegal_move_is_blamed_on_it():
    def stubborn(observation, mask):
        return 0

    with pytest.raises(IllegalMoveError, match="stubborn in seat 0: Sa1"):
        evaluate(stubborn, "random", "otrio", games=4)
    assert evaluate(stubborn, "random", "otrio", games=4, illegal="forfeit").total.forfeits == 4


@pytest.mark.parametrize("name", ["function", "Subclass", "Callable", "Acting", "instance"])
def test_an_import_path_on_the_command_line(name, own_module, capsys):
    spec = f"python:my_players.{name}"
    assert (
        main(["eval", spec, "--game", "otrio", "--opponent", "random", "--games", "20", "--json"])
        == 0
    )
    (result,) = json.loads(capsys.readouterr().out)["results"]
    expected = evaluate(lambda observation, mask: mask.argmax(), "random", "otrio", games=20)
    assert (result["agent"], result["total"]) == (spec, expected.total.to_dict())


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("python:my_players", "write python:module.attribute"),
        ("python:no_such_module.play", "cannot import no_such_module"),
        ("python:my_broken.play", "cannot import my_broken: ZeroDivisionError"),
        ("python:my_players.play", "my_players.py.* has no play"),
        ("python:my_players.number", "3 is not an agent"),
        ("python:my_players.Demanding", "needs more: .*weights"),
        (lambda state: 0, "must take two arguments"),
    ],
)
def test_what_cannot_play_is_refused(spec, cause, own_module):
    with pytest.raises(InputError, match=cause):
        make_agent(spec, "otrio")
