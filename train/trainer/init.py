"""`init`: the model whose weights a run starts from, and the settings that follow from it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from osotrio.agents.networks.architecture import DEFAULT_SIZES, MODEL_NAME
from osotrio.agents.networks.shipped import FROZEN, PRETRAINED, SHIPPED, pretrained_path
from osotrio.agents.players.specs import FILE_PREFIX
from osotrio.envs import Game, InputError
from osotrio.envs.core.observer import Planes
from osotrio.envs.util import quote
from osotrio.envs.util.options import Converted
from osotrio.envs.util.waits import interrupt_deferred

if TYPE_CHECKING:
    from osotrio.agents.networks.model_file import StoredModel

SCRATCH = "scratch"
"""No init, for a sweep's grid and to override a config file."""


def _init_name(name: str, value: Any) -> str:
    value = getattr(value, "folder", value)  # A `Run`.
    if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in os.fspath(value):
        raise InputError(
            f"{name} must be a run folder, a model file, {PRETRAINED} or {SCRATCH}, "
            f"not {quote(value)}"
        )
    return value if isinstance(value, str) else f"{FILE_PREFIX}{os.fspath(value)}"


Init = Annotated[str | os.PathLike[str], Converted(_init_name, "{RUN,MODEL,pretrained,scratch}")]


def lasting_init(init: str) -> str:
    """A name that holds in any folder. A run folder called `pretrained` wins, as for an agent."""
    word = init.strip().lower()
    if word in (*SHIPPED, SCRATCH) and not Path(init, MODEL_NAME).is_file():
        return word
    return str(Path(init.removeprefix(FILE_PREFIX)).expanduser().absolute())


def read_init(init: str, game: Game, settings: Mapping[str, Any]) -> "StoredModel":
    """The model to start from. Settings that fit only the first `pretrained` get that one."""
    with interrupt_deferred():  # Importing torch takes seconds.
        from osotrio.agents.networks.model_file import read_model

    def fits(stored: "StoredModel") -> bool:
        sizes = _sizes_of(stored)
        return all(settings.get(name, size) == size for name, size in sizes.items())

    try:
        stored = read_model(pretrained_path(game, init) if init in SHIPPED else Path(init))
    except InputError as error:
        raise InputError(f"init: {error}") from None
    if init != PRETRAINED or fits(stored):
        return stored
    first = read_model(pretrained_path(game, FROZEN))
    return first if fits(first) else stored


def defaults_from(
    init: str, game: Game, algo: str, given: dict[str, Any]
) -> tuple[Planes, dict[str, Any]]:
    """The planes and the method's settings with which the model's weights fit and last."""
    stored = read_init(init, game, given)
    architecture = stored.architecture
    if not architecture.is_ours and given.get("network", "mlp") in DEFAULT_SIZES:
        raise InputError(
            f"init: {stored.path} holds a network of the class {architecture.label}, and no model "
            f"file imports code: give that class as {algo}.network too"
        )
    if architecture.is_ours and given.get("network", architecture.network) != architecture.network:
        raise InputError(
            f"init: {stored.path} holds a {architecture.label} network, whose weights do not fit "
            f"{given['network']}: leave {algo}.network out to start from it"
        )
    # Imitating greedy would undo what the model has learned.
    unlearning = {"imitation_steps": 0} if algo == "alphazero" else {}
    return architecture.planes, _sizes_of(stored) | unlearning


def _sizes_of(stored: "StoredModel") -> dict[str, Any]:
    return {name: getattr(stored.architecture, name) for name in ("network", "width", "layers")}
