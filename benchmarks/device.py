"""Check a GPU's results against the CPU's, and time both trainers on each.

    python benchmarks/device.py [--device cuda] [--seconds 15]

It takes under ten minutes, and exits with 1 if a check fails. With `--device cpu` it checks only
torch's networks against the compiled and the split ones.
"""

import copy
import itertools
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # For deterministic algorithms.

import numpy as np
import torch
import tyro
from timing import print_table
from trained import training_rate

from osotrio.agents import make_agent
from osotrio.agents.networks.architecture import DEFAULT_SIZES, Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.networks.devices import pick_device
from osotrio.agents.networks.model import sample_states
from osotrio.envs import make_game
from osotrio.envs.core.observer import mover_planes
from osotrio.train.api import AlphaZeroSettings, PpoSettings, TrainConfig, fit
from osotrio.util.machine import cores

GAMES = ("otrio:num_players=3", "oso")
METHODS: dict[Any, Any] = {"ppo": PpoSettings, "alphazero": AlphaZeroSettings}
NETWORKS: dict[str, dict[str, Any]] = {
    "the default": {},
    "`conv`, 64 wide": {"network": "conv", "width": 64},
}
TOLERANCE = 1e-2  # CUDA's convolutions round to ten bits.


def network_error(spec: str, name: str, device: torch.device) -> float:
    """The largest relative difference in the outputs and the gradients."""
    game, sizes = make_game(spec), DEFAULT_SIZES[name]
    model = new_model(game, Architecture(name, sizes["width"], sizes["layers"], draw_value=0.0))
    planes = torch.from_numpy(mover_planes(game, sample_states(game), "derived").repeat(64, 0))
    there, results = copy.deepcopy(model.network).to(device), []
    for network, outputs in (
        (model.network, model.differentiable(planes)),
        (there, there(planes.to(device).float())),
    ):
        loss = outputs[0].sin().mean() + outputs[1].sin().mean()
        gradients = torch.autograd.grad(loss, list(network.parameters()))
        results.append([each.detach().cpu() for each in (*outputs, *gradients)])
    return max(float((a - b).norm() / a.norm()) for a, b in zip(*results, strict=True))


def agent_error(spec: str, device: torch.device) -> float:
    """The largest difference in a probability or a value of `pretrained`'s network."""
    agents: Any = [
        make_agent("pretrained:simulations=0", spec, device=name) for name in ("cpu", str(device))
    ]
    found = (each.model.policy_and_values(sample_states(each.game)) for each in agents)
    return max(float(np.abs(a - b).max()) for a, b in zip(*found, strict=True))


def training_error(spec: str, algo: Any, device: torch.device) -> float:
    """The relative difference in the first value loss. The run then goes on on the other device."""
    losses = []
    for first, then in (("cpu", str(device)), (str(device), "cpu")):
        rows: list[Any] = []
        with tempfile.TemporaryDirectory() as folder:
            brief: dict[str, Any] = {"eval_games": 0, "curve_games": 0, "out": Path(folder)}
            config = TrainConfig(spec, algo, steps=10_000, device=first, **brief)
            fit(
                config, quiet=True, on_progress=lambda _, so_far, rows=rows: rows.append(so_far[-1])
            )
            fit(TrainConfig(resume=Path(folder), steps=20_000, device=then), quiet=True)
        losses.append(next(row["value_loss"] for row in rows if "value_loss" in row))
    return float(abs(losses[1] / losses[0] - 1))


def main(device: str = "auto", seconds: float = 15) -> None:
    there = pick_device(device)
    name = torch.cuda.get_device_name(there) if there.type == "cuda" else there.type
    print(f"{name}, beside {cores()} cores, with torch {torch.__version__}\n")
    torch.set_num_threads(1)
    torch.use_deterministic_algorithms(True)
    errors = {f"`{n}`": [network_error(game, n, there) for game in GAMES] for n in DEFAULT_SIZES}
    torch.use_deterministic_algorithms(False)
    errors["`pretrained`"] = [agent_error(game, there) for game in GAMES]
    errors |= {algo: [training_error(game, algo, there) for game in GAMES] for algo in METHODS}
    print_table(
        ["difference from the CPU", *(f"`{game}`" for game in GAMES)],
        [[check, *(f"{each:.0e}" for each in found)] for check, found in errors.items()],
    )
    rows = []
    for game, (algo, method), (network, own) in itertools.product(
        GAMES, METHODS.items(), NETWORKS.items()
    ):
        config = TrainConfig(game, algo, **{algo: method(**own)})
        cpu, gpu = (training_rate(replace(config, device=d), seconds) for d in ("cpu", str(there)))
        # With one worker, a single update of `conv` would outlast the measurement.
        one = "" if own else f"{training_rate(replace(config, workers=1), seconds):,.0f}"
        rows.append(
            [f"`{game}`", algo, network, one, f"{cpu:,.0f}", f"{gpu:,.0f} ({gpu / cpu:.2f}×)"]
        )
    headings = "moves/s with one worker", f"with {cores()}", f"and on `{there}`"
    print_table(["game", "method", "network", *headings], rows)
    if failed := [check for check, found in errors.items() if not np.max(found) < TOLERANCE]:
        sys.exit(f"These differ by more than {TOLERANCE}: {', '.join(failed)}")


if __name__ == "__main__":
    tyro.cli(main)
