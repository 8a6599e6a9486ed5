"""Training runs small enough for tests."""

import dataclasses
import signal
import subprocess
import sys

import pytest

from osotrio.train.api import AlphaZeroSettings, PpoSettings, TrainConfig, TrainingInterrupted, fit
from osotrio.train.trainer.plan import make_plan

TINY_PPO = {
    "width": 8,
    "num_games": 16,
    "rollout_steps": 4,
    "minibatches": 2,
}
ROLLOUT = 64
TINY = {"steps": 4 * ROLLOUT, "threads": 1, "eval_games": 4, "curve_games": 0, "device": "cpu"}


def tiny(out, **changes):
    return TrainConfig(out=out, ppo=PpoSettings(**TINY_PPO), **TINY | changes)


def tiny_alphazero(out, **changes):
    sizes = {"width": 8, "num_games": 8, "rollout_steps": 8, "batch_size": 32, "buffer_size": 200}
    settings = AlphaZeroSettings(**sizes, simulations=4)
    return TrainConfig(out=out, algo="alphazero", alphazero=settings, **TINY | changes)


def settings_for(algo, **given):
    """A method's settings in Otrio, with nothing left out."""
    return make_plan({"algo": algo} | {f"{algo}.{name}": given[name] for name in given}).settings


def tiny_flags(out, **changes):
    settings = TINY | changes | {"out": out} | {f"ppo.{key}": TINY_PPO[key] for key in TINY_PPO}
    return [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]


def start_training(*flags):
    command = [sys.executable, "-m", "train", *map(str, flags)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, **pipes, text=True, preexec_fn=hear_hang_ups)


def hear_hang_ups():
    """The tests themselves may run under `nohup`."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def tiny_with(algo, out, settings, **changes):
    """A tiny run of either method, with some of the method's own settings changed."""
    config = {"ppo": tiny, "alphazero": tiny_alphazero}[algo](out, **changes)
    own = dataclasses.replace(getattr(config, algo), **settings)
    return dataclasses.replace(config, **{algo: own})


def stopped_and_resumed(config, **given_again):
    """The run, after a Ctrl-C halfway."""

    def interrupt(done, rows):
        if done >= 0.5:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(TrainingInterrupted):
        fit(config, quiet=True, on_progress=interrupt)
    return fit(TrainConfig(resume=config.out, **given_again), quiet=True)


def model_bytes(run):
    return (run.folder / "model.safetensors").read_bytes()
