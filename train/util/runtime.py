"""The process-wide things that training borrows: the device, threads and generators."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from osotrio.envs.util import InputError, quote

# ruff: noqa: NPY002  (stable-baselines3 shuffles with NumPy's global generator)


def pick_device(name: str, worker: int | None = None) -> torch.device:
    """The device of this name. Unless it names one GPU, numbered workers take the GPUs in turn."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if torch.backends.mps.is_available():
        available.append("mps")
    wanted = name.strip().lower()
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    if wanted not in available:
        raise InputError(
            f"there is no device {quote(name)} here; choose from auto, {', '.join(available)}"
        )
    if wanted == "cuda" and worker is not None:
        wanted = gpus[worker % len(gpus)]
    return torch.device(wanted)


def generator_states(device: torch.device) -> dict[str, Any]:
    numpy_state: Any = np.random.get_state(legacy=False)
    numpy_state["state"]["key"] = numpy_state["state"]["key"].tolist()
    states = {"numpy": numpy_state, "cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states[device.type] = torch.get_device_module(device).get_rng_state(device)
    return states


def restore_generators(states: dict[str, Any], device: torch.device) -> None:
    np.random.set_state(states["numpy"])
    torch.set_rng_state(states["cpu"])
    if device.type != "cpu" and device.type in states:
        torch.get_device_module(device).set_rng_state(states[device.type], device)


@contextlib.contextmanager
def seeded(seed: int, threads: int, device: torch.device) -> Iterator[None]:
    """Set the global generators and the thread count, and give the caller's back afterwards."""
    callers_states, callers_threads = generator_states(device), torch.get_num_threads()
    np.random.seed(seed)
    torch.manual_seed(seed)
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        restore_generators(callers_states, device)
        torch.set_num_threads(callers_threads)
