"""Training runs small enough for tests."""

import signal
import subprocess
import sys

from osotrio.train.api import AlphaZeroSettings, PpoSettings, TrainConfig

TINY_PPO = {
    "width": 8,
    "num_games": 16,
    "rollout_steps": 4,
    "minibatches": 2,
    "pool_size": 3,
    "snapshot_interval": 2,
}
ROLLOUT = 64
TINY = {"steps": 4 * ROLLOUT, "threads": 1, "eval_games": 4, "curve_games": 0, "device": "cpu"}


def tiny(out, **changes):
    return TrainConfig(out=out, ppo=PpoSettings(**TINY_PPO), **TINY | changes)


def tiny_alphazero(out, **changes):
    sizes = {"width": 8, "num_games": 8, "rollout_steps": 8, "batch_size": 32, "buffer_size": 200}
    settings = AlphaZeroSettings(**sizes, simulations=4, imitation_steps=2)
    return TrainConfig(out=out, algo="alphazero", alphazero=settings, **TINY | changes)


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
