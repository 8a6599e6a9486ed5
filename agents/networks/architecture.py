"""What configs and run folders know of a model, without importing torch."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any

from osotrio.envs.core.observer import Planes
from osotrio.envs.util import InputError, Range, Seed, quote
from osotrio.envs.util.options import Converted
from osotrio.envs.util.references import Reference, names_code, reference_to

MODEL_NAME = "model.safetensors"  # In a run folder.

DEFAULT_SIZES = {
    "mlp": {"width": 256, "layers": 2},
    "conv": {"width": 24, "layers": 2},
    "pool": {"width": 24, "layers": 2},
    "lines": {"width": 64, "layers": 3},
}
"""Our networks. Any other name is that of a user's class."""


def is_module(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def _network_name(name: str, value: Any) -> str:
    if is_module(value):
        kind = type(value).__name__
        raise InputError(f"{name} takes the class {kind} itself, not a network made from it")
    if callable(value):
        return reference_to(value)
    if isinstance(value, Reference):
        return value
    text = value.strip() if isinstance(value, str) else ""
    if names_code(text):
        return text
    if text.lower() not in DEFAULT_SIZES:
        choices = ", ".join(DEFAULT_SIZES)
        raise InputError(f"{name} must be {choices} or python:module.Class, not {quote(value)}")
    return text.lower()


Network = Annotated[Any, Converted(_network_name, "{lines,mlp,conv,pool,python:module.Class}")]
"""A name or a class. Once checked it is a name, which as a `Reference` carries the class."""
Width = Annotated[int, Range(4, 2048)]
Layers = Annotated[int, Range(1, 32)]
DrawValue = Annotated[float, Range(-0.9, 0)]


@dataclasses.dataclass(frozen=True)
class Architecture:
    network: Network
    width: Width | None = None
    layers: Layers | None = None
    """None, for either, leaves it to a user's class."""
    draw_value: DrawValue | None = None
    """What a draw is worth to a network with one value a seat. None if it has the mover's only."""
    planes: Planes = "derived"
    seed: Seed | None = None
    """What a user's network was built from, which gives it the same random constants again."""

    @property
    def is_ours(self) -> bool:
        return self.network in DEFAULT_SIZES

    @property
    def label(self) -> str:
        """The network's name in a message."""
        return str(self.network).removeprefix("object:")


def model_file(path: Path) -> Path:
    return path / MODEL_NAME if path.is_dir() else path
