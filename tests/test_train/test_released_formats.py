"""Run folders as each release wrote them. Never regenerate one: add a folder for a new format."""

import json
import shutil

import pytest

from osotrio.agents import make_agent
from osotrio.train.api import TrainConfig, fit
from support import DATA, random_game
from support.runs import ROLLOUT

SAMPLES = sorted(path.parent for path in DATA.glob("format-*/*/config.toml"))
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def test_the_samples_are_there():
    assert {sample.name for sample in SAMPLES} >= {"otrio", "oso"}


@each_sample
def test_a_model_plays_as_it_did(sample):
    agent = make_agent(sample)
    states = [state for state, _ in random_game(agent.game, seed=0)]
    assert (
        agent.act_many(states)
        == json.loads((sample.parent / "moves.json").read_text())[sample.name]
    )


@each_sample
def test_a_run_resumes(sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "run")
    history = (folder / "metrics.jsonl").read_text()
    run = fit(TrainConfig(resume=folder, steps=5 * ROLLOUT), quiet=True)
    assert run.model.num_timesteps == 5 * ROLLOUT
    assert (folder / "metrics.jsonl").read_text().splitlines()[:-1] == history.splitlines()
