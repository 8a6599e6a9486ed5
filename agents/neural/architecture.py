"""What configs and run folders know of a model, without importing torch."""

import dataclasses
from typing import Annotated, Literal

from osotrio.envs.core.options import Range

MODEL_NAME = "model.safetensors"  # In a run folder.

NetworkKind = Literal["mlp", "conv"]
Width = Annotated[int, Range(4, 2048)]
Layers = Annotated[int, Range(1, 32)]


@dataclasses.dataclass(frozen=True)
class Architecture:
    network: NetworkKind = "mlp"
    width: Width = 256
    layers: Layers = 2
