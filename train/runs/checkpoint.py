"""A checkpoint: nested dicts and lists of tensors and JSON values, in one safetensors file."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from osotrio import migrations
from osotrio.agents.networks.tensor_file import TensorFormat
from osotrio.util import Array
from osotrio.util.files import write_atomically

_FORMAT = TensorFormat("checkpoint", version=migrations.CHECKPOINT, max_bytes=16 * 2**30)
_OUTLINE = "outline"  # The JSON, kept as a tensor of bytes so that the checksum covers it.
_TENSOR = "$tensor"


def save_checkpoint(path: Path, content: dict[str, Any]) -> None:
    tensors: dict[str, Array] = {}

    def set_aside(tensor: Tensor | Array) -> object:
        if not isinstance(tensor, Tensor):
            return tensor.tolist()
        name = str(len(tensors))
        tensors[name] = tensor.numpy(force=True)
        return {_TENSOR: name}

    outline = json.dumps(content, default=set_aside).encode()
    tensors[_OUTLINE] = np.frombuffer(outline, np.uint8)
    write_atomically(path, _FORMAT.encode(tensors, {}))


def load_checkpoint(path: Path) -> dict[str, Any]:
    tensors, _, version = _FORMAT.read(path)
    content: dict[str, Any] = json.loads(
        tensors[_OUTLINE].tobytes(),
        object_hook=lambda fields: (
            torch.from_numpy(tensors[fields[_TENSOR]].copy()) if _TENSOR in fields else fields
        ),
    )
    return migrations.checkpoint(content, version)


def as_tensors(arrays: dict[str, Array]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def as_arrays(tensors: dict[str, Tensor]) -> dict[str, Array]:
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def optimizer_state(optimizer: torch.optim.Optimizer) -> list[Any]:
    """One entry a parameter, up to the last that has had a gradient. The others have None."""
    state = optimizer.state_dict()["state"]
    return [state.get(number) for number in range(max(state, default=-1) + 1)]


def restore_optimizer(optimizer: torch.optim.Optimizer, saved: list[Any]) -> None:
    state = {number: entry for number, entry in enumerate(saved) if entry is not None}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
