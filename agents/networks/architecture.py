"""What configs and run folders know of a model, without importing torch."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from osotrio.envs import Game
from osotrio.envs.core.observer import Planes
from osotrio.util import InputError, Range, Seed, checked, quote
from osotrio.util.naming import name_of, names_code
from osotrio.util.options import Converted

MODEL_NAME = "model.safetensors"  # In a run folder.

DEFAULT_SIZES = {
    "mlp": {"width": 256, "layers": 2},
    "conv": {"width": 24, "layers": 2},
    "pool": {"width": 24, "layers": 2},
    "lines": {"width": 64, "layers": 3},
}
"""Our networks."""


def is_module(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def _checked_network(name: str, value: Any) -> Any:
    if is_module(value):
        kind = type(value).__name__
        raise InputError(f"{name} takes the class {kind} itself, not a network made from it")
    if callable(value):
        return value
    text = value.strip() if isinstance(value, str) else ""
    if names_code(text):
        return text
    if text.lower() not in DEFAULT_SIZES:
        choices = ", ".join(DEFAULT_SIZES)
        raise InputError(f"{name} must be {choices} or python:module.Class, not {quote(value)}")
    return text.lower()


def _checked_device(name: str, value: Any) -> Any:
    torch = sys.modules.get("torch")
    return str(value) if torch and isinstance(value, torch.device) else checked(name, value, str)


Device = Annotated[str, Converted(_checked_device, "{cpu,cuda,cuda:N,mps,auto}")]
Network = Annotated[Any, Converted(_checked_network, "{lines,mlp,conv,pool,python:module.Class}")]
"""One of ours by its name, or a user's class. A file has only the name of that."""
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
        return name_of(self.network) in DEFAULT_SIZES

    def num_values(self, game: Game) -> int:
        return 1 if self.draw_value is None else game.num_players

    @property
    def label(self) -> str:
        """The network's name in a message."""
        return name_of(self.network).removeprefix("object:")


SOLVER = "solver"


class History(NamedTuple):
    """What a model's training used, which its results should own up to."""

    used_in_training: str = ""
    """The agents that it or its `init` played or imitated, without options, between spaces.
    `SOLVER` is among them if that taught either one."""
    init: str = ""
    """The model that it began from. A model file is shared, so this is never a path."""
    solver_share: str = ""
    """Of AlphaZero's targets in its own run, those that the solver had a part in, if counted.
    An estimate begins with `~`."""


def model_file(path: Path) -> Path:
    return path / MODEL_NAME if path.is_dir() else path
