"""The model file: a network's weights, with the game and the planes that they were trained on."""

import dataclasses
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import torch

from osotrio import migrations
from osotrio.agents.networks.architecture import DEFAULT_SIZES, Architecture, History, model_file
from osotrio.agents.networks.building import depends_on_grid, new_model, weight_shapes
from osotrio.agents.networks.finite import NotFiniteError
from osotrio.agents.networks.model import Model, weights_of
from osotrio.agents.networks.probe import agree, probe
from osotrio.agents.networks.tensor_file import TensorFormat
from osotrio.envs import Game, InputError, make_game
from osotrio.util import Range, checked, quote
from osotrio.util.naming import imported, name_of, names_code
from osotrio.util.options import build_options

_FORMAT = TensorFormat("model", version=migrations.MODEL, max_bytes=256 * 2**20)
_FOREIGN = (".py", ".zip", ".pt", ".pth", ".pkl")


class StoredModel(NamedTuple):
    """A model file's content. A user's class is only a name in it."""

    path: Path
    game: Game
    architecture: Architecture
    weights: dict[str, torch.Tensor]
    history: History
    outputs: list[float] | None = None
    """What a user's network computed with them."""

    def contents(self) -> object:
        """For its fingerprint."""
        return sorted(self.weights.items())

    def for_game(self, game: Game, network: Any = None) -> Model:
        """The weights at work in a game that they fit. `network` is the caller's own class."""
        architecture = self._with_class(network)
        model = self._loaded(game, architecture)
        if self.outputs is not None:
            is_same = game.rules_spec == self.game.rules_spec
            at_home = model if is_same else self._loaded(self.game, architecture)
            if not agree(self.outputs, probe(at_home)):
                raise InputError(
                    f"{self.path} was trained as {self.architecture.label}, and "
                    f"{architecture.label} computes other outputs from its weights: give the class "
                    "with the code and the arguments that it had then. Whatever it changes in "
                    "training must be in its state_dict"
                )
        return model

    def _loaded(self, game: Game, architecture: Architecture) -> Model:
        path = self.path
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
        weights = self.weights if self.outputs is None else _rewrapped(self.weights, model)
        if cause := misfit(weights, model):
            is_damaged = architecture.is_ours and game.rules_spec == self.game.rules_spec
            raise InputError(
                f"{path}{' is damaged' if is_damaged else ''}: its weights do not fit "
                f"{architecture.label} in {game.spec}: {cause}"
            )
        model.network.load_state_dict(weights)
        try:
            model.check()
        except NotFiniteError as error:
            raise InputError(f"{path} cannot play, since its training diverged: {error}") from None
        return model

    def _with_class(self, network: Any) -> Architecture:
        stored = self.architecture
        if stored.is_ours and network not in (None, stored.network):
            raise InputError(
                f"{self.path} holds our own {stored.label} network, not {name_of(network)}"
            )
        if stored.is_ours:
            return stored
        if network is None or name_of(network) in DEFAULT_SIZES:
            raise InputError(
                f"{self.path} holds a network of the class {stored.label}, and no model file "
                "imports code: give that class as network=, in Python or as in "
                f"{self.path.parent}:network=python:module.Class"
            )
        given = imported(network) if names_code(network) else network
        bare_name = f"{getattr(given, '__name__', '')}("
        if self.outputs is None and stored.label.startswith(bare_name):
            raise InputError(
                f"{self.path} was trained as {stored.label}: give the class with those arguments, "
                "as a functools.partial"
            )
        return dataclasses.replace(stored, network=given)


def misfit(weights: Mapping[str, torch.Tensor], model: Model) -> str:
    """The first difference between these weights and those that the network needs."""
    needed, shapes = model.network.state_dict(), weight_shapes(model.network)
    for name in sorted(needed.keys() ^ weights.keys()):
        return f"{name} is only in the {'network' if name in needed else 'file'}"
    for name, weight in weights.items():
        if weight.shape != shapes[name]:
            return f"{name} has shape {tuple(weight.shape)}, not {shapes[name]}"
        if weight.is_floating_point() != needed[name].is_floating_point():
            return f"{name} holds {weight.dtype}"
    return ""


def _rewrapped(weights: dict[str, torch.Tensor], model: Model) -> dict[str, torch.Tensor]:
    """The weights under this network's names, if a module around either one prefixes them all."""
    old, new = (
        "".join(os.path.commonprefix(list(names)).rpartition(".")[:2])  # noqa: RUF071
        for names in (weights, model.network.state_dict())
    )
    return {new + name.removeprefix(old): weight for name, weight in weights.items()}


def encode_model(model: Model, history: History | None = None) -> bytes:
    game, architecture, network = model
    fields = {name: str(value) for name, value in vars(architecture).items() if value is not None}
    fields |= {"network": name_of(architecture.network), **(history or History())._asdict()}
    metadata = {"game": game.spec, "encoding_version": str(game.encoding_version), **fields}
    if not architecture.is_ours:
        metadata["outputs"] = json.dumps(probe(model), separators=(",", ":"))
    return _FORMAT.encode(weights_of(network), metadata)


def read_model(path: Path) -> StoredModel:
    """The content of a model file, or of a run folder's."""
    path = model_file(path)
    try:
        weights, metadata, version = _FORMAT.read(path)
    except InputError as error:
        if path.suffix in _FOREIGN:
            raise InputError(
                f"{error}; load it in a module of your own, and give python:module.attribute "
                "as the agent or the network"
            ) from None
        raise
    metadata = migrations.model(metadata, version, path)
    history = History(*(metadata.get(name, "") for name in History._fields))
    try:
        share = history.solver_share.lstrip("~")
        checked("solver_share", share or 0, Annotated[float, Range(0, 1)])
        return StoredModel(path, *_describe(metadata), weights, history, _outputs(metadata))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_model(path: Path, game: Game | None = None, network: Any = None) -> Model:
    """A stored model, ready to play its own game or the same rules on another grid."""
    stored = read_model(path)
    game = game or stored.game
    if game.default_grid_spec != stored.game.default_grid_spec:
        raise InputError(f"{stored.path} is a model for {stored.game.spec}, not for {game.spec}")
    return stored.for_game(game, network)


def _outputs(metadata: Mapping[str, str]) -> list[float] | None:
    try:
        return list(map(float, json.loads(metadata["outputs"]))) if "outputs" in metadata else None
    except (ValueError, TypeError, RecursionError):
        raise InputError("its outputs are damaged") from None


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
