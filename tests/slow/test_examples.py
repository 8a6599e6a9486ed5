import runpy

import pytest

from osotrio.agents import evaluate, make_agent
from support import ROOT


# Random play wins half of these games, and the interval's lower end must be well above that.
@pytest.mark.parametrize(
    ("name", "steps"), [("maskable_ppo", 6_000), ("tianshou_dqn", 3_000), ("torchrl_ppo", 1_500)]
)
@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using version")
def test_an_example_learns_to_beat_random(name, steps):
    trained = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["train"](steps)
    agent = make_agent(trained, "otrio", derived_planes=True)
    assert evaluate(agent, "random", games=200).total.win_rate.low > 0.7
