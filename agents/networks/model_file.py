"""The model file: a network's weights, with the game and the planes that they were trained on."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from osotrio.agents.networks.architecture import DEFAULT_SIZES, Architecture, model_file
from osotrio.agents.networks.building import depends_on_grid, new_model, weight_shapes
from osotrio.agents.networks.finite import NotFiniteError
from osotrio.agents.networks.model import Model, weights_of
from osotrio.agents.networks.tensor_file import TensorFormat
from osotrio.envs import Game, InputError, make_game
from osotrio.envs.util import quote
from osotrio.envs.util.options import build_options
from osotrio.envs.util.references import imported

_FORMAT = TensorFormat("model", version=3, max_bytes=256 * 2**20)
_FOREIGN = (".py", ".zip", ".pt", ".pth", ".pkl")


class StoredModel(NamedTuple):
    """A model file's content. A user's class is only a name in it."""

    path: Path
    game: Game
    architecture: Architecture
    weights: dict[str, torch.Tensor]

    def for_game(self, game: Game, network: Any = None) -> Model:
        """The weights at work in a game that they fit. `network` is the caller's own class."""
        path, architecture = self.path, self._with_class(network)
        with torch.random.fork_rng(devices=[]):  # The caller's generator stays as it was.
            try:
                model = new_model(game, architecture)
            except InputError as error:
                raise InputError(f"{path}: its weights do not fit, since {error}") from error
        on_other_grid = game.observation_shape[:2] != self.game.observation_shape[:2]
        if on_other_grid and depends_on_grid(model):
            raise InputError(
                f"{path} is a model for {self.game.spec}, not for {game.spec}: the weights of "
                f"{architecture.label} depend on the grid, unlike those of lines, conv and pool"
            )
        if misfit := self._misfit(model):
            is_damaged = architecture.is_ours and game.rules_spec == self.game.rules_spec
            raise InputError(
                f"{path}{' is damaged' if is_damaged else ''}: its weights do not fit "
                f"{architecture.label} in {game.spec}: {misfit}"
            )
        model.network.load_state_dict(self.weights)
        try:
            model.check()
        except NotFiniteError as error:
            raise InputError(f"{path} cannot play, since its training diverged: {error}") from None
        return model

    def _with_class(self, network: Any) -> Architecture:
        stored = self.architecture
        if stored.is_ours and network not in (None, stored.network):
            raise InputError(f"{self.path} holds our own {stored.label} network, not {network}")
        if stored.is_ours:
            return stored
        if network is None or network in DEFAULT_SIZES:
            raise InputError(
                f"{self.path} holds a network of the class {stored.label}, and no model file "
                "imports code: give that class as network=, in Python or as in "
                f"{self.path.parent}:network=python:module.Class"
            )
        return dataclasses.replace(stored, network=imported(network))

    def _misfit(self, model: Model) -> str:
        """The first difference between these weights and those that the network needs."""
        needed, shapes = model.network.state_dict(), weight_shapes(model.network)
        for name in sorted(needed.keys() ^ self.weights.keys()):
            return f"{name} is only in the {'network' if name in needed else 'file'}"
        for name, weight in self.weights.items():
            if weight.shape != shapes[name]:
                return f"{name} has shape {tuple(weight.shape)}, not {shapes[name]}"
            if weight.is_floating_point() != needed[name].is_floating_point():
                return f"{name} holds {weight.dtype}"
        return ""


def encode_model(model: Model) -> bytes:
    """The file's bytes, in the oldest version that can hold this model."""
    game, architecture, network = model
    fields = {name: str(value) for name, value in vars(architecture).items() if value is not None}
    version = 3
    if architecture.network in ("mlp", "conv", "pool") and architecture.planes == "derived":
        version = 1 if architecture.draw_value is None and architecture.network != "pool" else 2
        fields.pop("planes", None)
    metadata = {"game": game.spec, "encoding_version": str(game.encoding_version), **fields}
    return _FORMAT.encode(weights_of(network), metadata, version)


def read_model(path: Path) -> StoredModel:
    """The content of a model file, or of a run folder's."""
    path = model_file(path)
    try:
        weights, metadata = _FORMAT.read(path)
    except InputError as error:
        if path.suffix in _FOREIGN:
            raise InputError(
                f"{error}; load it in a module of your own, and give python:module.attribute "
                "as the agent or the network"
            ) from None
        raise
    try:
        return StoredModel(path, *_describe(metadata), weights)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_model(path: Path, game: Game | None = None, network: Any = None) -> Model:
    """A stored model, ready to play its own game or the same rules on another grid."""
    stored = read_model(path)
    game = game or stored.game
    if game.default_grid_spec != stored.game.default_grid_spec:
        raise InputError(f"{stored.path} is a model for {stored.game.spec}, not for {game.spec}")
    return stored.for_game(game, network)


def _describe(metadata: Mapping[str, str]) -> tuple[Game, Architecture]:
    game = make_game(metadata.get("game", ""))
    version = metadata.get("encoding_version")
    if version != str(game.encoding_version):
        raise InputError(
            f"it has encoding version {quote(version)}, and this osotrio has version "
            f"{game.encoding_version}: a newer encoding needs a newer osotrio"
        )
    names = [field.name for field in dataclasses.fields(Architecture)]
    fields = {"network": ""} | {name: metadata[name] for name in names if name in metadata}
    return game, build_options(Architecture, fields, "the network")
