"""What configs and run folders know of a model, without importing torch."""

import dataclasses
from pathlib import Path
from typing import Annotated, Literal

from osotrio.envs.util import Range

MODEL_NAME = "model.safetensors"  # In a run folder.

NetworkKind = Literal["mlp", "conv", "pool"]
Width = Annotated[int, Range(4, 2048)]
Layers = Annotated[int, Range(1, 32)]
DrawValue = Annotated[float, Range(-0.9, 0)]


@dataclasses.dataclass(frozen=True)
class Architecture:
    network: NetworkKind = "mlp"
    width: Width = 256
    layers: Layers = 2
    draw_value: DrawValue | None = None
    """What a draw is worth to a network with one value a seat. None if it has the mover's only."""


def model_file(path: Path) -> Path:
    return path / MODEL_NAME if path.is_dir() else path
