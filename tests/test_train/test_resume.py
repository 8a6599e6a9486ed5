"""However a run is cut short, resuming it gives the model of a run that never stopped."""

import dataclasses
import errno
import json
import os
import signal
import time

import filelock
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from osotrio.agents import make_agent
from osotrio.agents.search.greedy import Random, random_moves
from osotrio.envs import InputError
from osotrio.train.api import PpoSettings, TrainConfig, TrainingInterrupted, fit
from osotrio.train.cli.main import main
from support.runs import ROLLOUT, contents, start_training, tiny, tiny_flags

UPDATES = 120
STEPS = UPDATES * ROLLOUT


@pytest.fixture(scope="module")
def unbroken_model(tmp_path_factory):
    run = fit(tiny(tmp_path_factory.mktemp("unbroken"), steps=STEPS), quiet=True)
    return (run.folder / "model.safetensors").read_bytes()


def logged_steps(folder):
    return [
        json.loads(line)["steps"] for line in (folder / "metrics.jsonl").read_text().splitlines()
    ]


def tensorboard(folder):
    return EventAccumulator(str(folder / "tensorboard"), tensor_size_guidance={"scalars": 0})


def resumed_model(folder):
    fit(TrainConfig(resume=folder, checkpoint_seconds=60), quiet=True)
    every_update = list(range(0, STEPS + 1, ROLLOUT))
    assert logged_steps(folder) == every_update
    events = tensorboard(folder).Reload()
    assert [event.step for event in events.Tensors("train/seconds")] == every_update
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("stop", "checkpoint_seconds", "status"),
    [
        (signal.SIGINT, 60, 130),
        (signal.SIGTERM, 60, 143),
        (signal.SIGHUP, 60, 129),
        (signal.SIGKILL, 0.05, -9),
    ],
)
def test_after_a_signal(tmp_path, unbroken_model, stop, checkpoint_seconds, status):
    flags = tiny_flags(tmp_path, steps=STEPS, checkpoint_seconds=checkpoint_seconds)
    metrics = tmp_path / "metrics.jsonl"
    with start_training(*flags) as process:
        while not metrics.exists() or metrics.read_text().count("\n") < 25:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        process.send_signal(stop)
        _, errors = process.communicate()
    assert process.returncode == status
    assert "Traceback" not in errors
    assert (f"--resume {tmp_path}" in errors) == (stop != signal.SIGKILL)
    assert make_agent(tmp_path).game.spec == "otrio"
    assert resumed_model(tmp_path) == unbroken_model


@pytest.mark.parametrize("writes_that_fit", [2, 40, 41])
def test_after_a_full_disk(tmp_path, unbroken_model, monkeypatch, capsys, writes_that_fit):
    room = iter(range(writes_that_fit))

    def sync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        flags = tiny_flags(tmp_path, steps=STEPS, checkpoint_seconds=1e-6)
        assert main(["train", "--quiet", *flags]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "No space left" in line
    assert f"--resume {tmp_path}" in line
    assert not list(tmp_path.glob("*.partial"))
    with (tmp_path / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"a": 1}\n{"steps": 12')
    assert resumed_model(tmp_path) == unbroken_model


def test_a_signal_cuts_the_games_of_the_curve_short(tmp_path, monkeypatch):
    moves = []

    def signal_at_first_move(self, states, samples):
        moves.append(states)
        if len(moves) == 1:
            signal.raise_signal(signal.SIGTERM)
        return random_moves(self.game, states, samples)

    monkeypatch.setattr(Random, "moves", signal_at_first_move)
    with pytest.raises(TrainingInterrupted):
        fit(tiny(tmp_path, curve_games=2), quiet=True)
    assert len(moves) == 1
    assert (tmp_path / "checkpoint.safetensors").exists()


@pytest.fixture
def finished(tmp_path):
    return fit(tiny(tmp_path / "run"), quiet=True).folder


def test_a_finished_run_trains_on_only_for_a_larger_budget(finished):
    model = (finished / "model.safetensors").read_bytes()
    config = (finished / "config.toml").read_text()
    fit(TrainConfig(resume=finished, steps=1), quiet=True)
    assert (finished / "model.safetensors").read_bytes() == model
    assert (finished / "config.toml").read_text() == config
    fit(TrainConfig(resume=finished, steps=6 * ROLLOUT), quiet=True)
    assert logged_steps(finished) == list(range(0, 7 * ROLLOUT, ROLLOUT))
    assert (finished / "model.safetensors").read_bytes() != model


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"game": "oso"}, "this run has game otrio, not oso"),
        ({"seed": 1}, "this run has seed 0, not 1"),
        ({"ppo": PpoSettings(width=16)}, "this run has ppo.width 8, not 16"),
        ({"out": "elsewhere"}, "stays in its folder"),
    ],
)
def test_a_resumed_run_stays_the_same_run(finished, changes, message):
    before = contents(finished)
    with pytest.raises(InputError, match=message):
        fit(TrainConfig(resume=finished, **changes), quiet=True)
    assert contents(finished) == before


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("checkpoint.safetensors", lambda content: content[:-9], "truncated"),
        ("config.toml", lambda content: content.replace(b"width = 8", b"width = 9"), "width 8"),
    ],
)
def test_a_damaged_run_is_left_as_it_is(finished, name, damage, message):
    (finished / name).write_bytes(damage((finished / name).read_bytes()))
    before = contents(finished)
    with pytest.raises(InputError, match=message):
        fit(TrainConfig(resume=finished), quiet=True)
    assert contents(finished) == before


def test_a_run_without_its_checkpoint_keeps_its_model(finished):
    (finished / "checkpoint.safetensors").unlink()
    before = contents(finished)
    with pytest.raises(InputError, match="no checkpoint"):
        fit(TrainConfig(resume=finished), quiet=True)
    assert contents(finished) == before


def test_nothing_is_overwritten(finished, monkeypatch):
    before = contents(finished)
    with pytest.raises(InputError, match="already holds a run"):
        fit(tiny(finished), quiet=True)
    with pytest.raises(InputError, match="neither empty nor a run's"):
        fit(tiny(finished.parent), quiet=True)
    assert contents(finished) == before
    monkeypatch.chdir(finished.parent)
    config = dataclasses.replace(tiny(None), steps=1)
    assert [fit(config, quiet=True).folder.name for _ in range(2)] == ["otrio-1", "otrio-2"]


def test_two_trainers_cannot_share_a_folder(finished):
    with filelock.FileLock(finished / ".lock"), pytest.raises(InputError, match="another process"):
        fit(TrainConfig(resume=finished), quiet=True)


def test_a_running_tensorboard_follows_a_resumed_run(finished):
    events = tensorboard(finished).Reload()
    before = events.Tensors("train/seconds")
    fit(TrainConfig(resume=finished, steps=6 * ROLLOUT), quiet=True)
    for reader in (events, tensorboard(finished)):
        points = reader.Reload().Tensors("train/seconds")
        assert [point.step for point in points] == logged_steps(finished)
        assert [point.wall_time for point in points[:5]] == [point.wall_time for point in before]


@pytest.mark.parametrize("eval_games", [0, 2])
def test_a_stopped_run_is_never_taken_for_a_finished_one(eval_games, tmp_path):
    with pytest.raises(TrainingInterrupted):
        fit(
            tiny(tmp_path, eval_games=eval_games),
            quiet=True,
            on_progress=lambda *_: signal.raise_signal(signal.SIGTERM),
        )
    assert not (tmp_path / "evaluation.json").exists()
