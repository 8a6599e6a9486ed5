import subprocess

from support import ROOT

PROGRAM = f"""
import runpy
from osotrio.agents import evaluate, make_agent
trained = runpy.run_path({str(ROOT / "examples" / "rllib_ppo.py")!r})["train"](4_000)
agent = make_agent(trained, "otrio", derived_planes=True)
print(evaluate(agent, "random", games=200).total.win_rate.low)
"""


def test_the_example_learns_to_beat_random(tmp_path, monkeypatch):
    """An unmasked action would raise. `make test-slow` builds the environment."""
    monkeypatch.setenv("HOME", str(tmp_path))  # RLlib writes its logs there.
    command = [ROOT / ".venv-rllib" / "bin" / "python", "-c", PROGRAM]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) > 0.7
