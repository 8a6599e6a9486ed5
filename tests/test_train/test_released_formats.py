"""Run folders as each release wrote them. Never regenerate one: add a folder for a new format."""

import json
import shutil

import pytest

from osotrio.agents import make_agent, read_records
from osotrio.train.api import TrainConfig, fit, sweep
from osotrio.train.cli.main import main
from support import DATA, random_game
from support.runs import ROLLOUT

SAMPLES = sorted(path.parent for path in DATA.glob("format-*/*/config.toml"))
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def test_the_samples_are_there():
    assert {sample.name for sample in SAMPLES} >= {"otrio", "oso", "alphazero"}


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
    fit(TrainConfig(resume=folder, steps=5 * ROLLOUT), quiet=True)
    *earlier, last = (folder / "metrics.jsonl").read_text().splitlines()
    assert (earlier, json.loads(last)["steps"]) == (history.splitlines(), 5 * ROLLOUT)


def test_a_tournament_and_its_records_open_and_go_on(tmp_path, capsys):
    sample = DATA / "tournament-1"
    folder = shutil.copytree(sample, tmp_path / "tournament")
    assert len(read_records(sample / "games.jsonl")) == 6
    (folder / "games.jsonl").write_text(
        "".join((sample / "games.jsonl").read_text().splitlines(True)[:4])
    )
    assert main(["tournament", "--resume", str(folder), "--workers", "1"]) == 0
    assert "4 of 6 games were already there" in capsys.readouterr().err
    assert read_records(folder / "games.jsonl")[:4] == read_records(sample / "games.jsonl")[:4]


def test_a_sweep_opens_and_gains_a_seed(tmp_path):
    folder = shutil.copytree(DATA / "sweep-1", tmp_path / "sweep")
    (stored,) = json.loads((folder / "results.json").read_text())["rows"]
    (row,) = sweep(TrainConfig(resume=folder, workers=1), seeds=2, quiet=True).rows
    assert (row.setting, row.seeds) == (stored["setting"], (0, 1))
    first_seed = {name: [spread.values[0]] for name, spread in row.measures.items()}
    assert first_seed == {name: spread["values"] for name, spread in stored["measures"].items()}
