"""The device that a network runs on."""

import torch

from osotrio.util import InputError, quote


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
