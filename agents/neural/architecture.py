"""The description of a network, which configs and model files share."""

import dataclasses
from typing import Annotated, Literal

from osotrio.envs.core.options import Range

NetworkKind = Literal["mlp", "conv", "pooled"]
Width = Annotated[int, Range(4, 2048)]
Layers = Annotated[int, Range(1, 32)]


@dataclasses.dataclass(frozen=True)
class Architecture:
    network: NetworkKind = "mlp"
    width: Width = 256
    layers: Layers = 2
