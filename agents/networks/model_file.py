"""The model file: a network's weights, with the game and the planes that they were trained on."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from osotrio import migrations
from osotrio.agents.networks.architecture import DEFAULT_SIZES, Architecture, History, model_file
from osotrio.agents.networks.finite import NotFiniteError
from osotrio.agents.networks.lines.model import LinesModel
from osotrio.agents.networks.lines.weights import layout_of
from osotrio.agents.networks.model import Model, as_contents
from osotrio.agents.networks.tensor_file import TensorFormat
from osotrio.envs import Game, InputError, make_game
from osotrio.util import Array, Range, checked, quote
from osotrio.util.interrupts import loading_torch
from osotrio.util.naming import imported, name_of, names_code
from osotrio.util.options import build_options

_FORMAT = TensorFormat("model", version=migrations.MODEL, max_bytes=256 * 2**20)
_FOREIGN = (".py", ".zip", ".pt", ".pth", ".pkl")
_Weights = dict[str, Array]


class StoredModel(NamedTuple):
    """A model file's content. A user's class is only a name in it."""

    path: Path
    game: Game
    architecture: Architecture
    weights: dict[str, Array]
    history: History
    outputs: list[float] | None = None
    """What a user's network computed with them."""

    def contents(self) -> object:
        """For its fingerprint."""
        return as_contents(self.weights)

    def checked_game(self, game: Game | None) -> Game:
        """Its own game, or the same one on another grid or between teams."""
        if game and game.model_spec != self.game.model_spec:
            raise InputError(f"{self.path} is a model for {self.game.spec}, not for {game.spec}")
        return game or self.game

    def for_game(self, game: Game, network: Any = None) -> Model:
        """The weights at work in a game that they fit. `network` is the caller's own class."""
        architecture = self._with_class(network)
        model = self._loaded(game, architecture)
        if self.outputs is not None:
            from osotrio.agents.networks.probe import agree, probe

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
        load = self._as_lines if architecture.network == "lines" else self._in_torch
        model = load(game, architecture)
        try:
            model.check()
        except NotFiniteError as error:
            raise InputError(
                f"{self.path} cannot play, since its training diverged: {error}"
            ) from None
        return model

    def _as_lines(self, game: Game, architecture: Architecture) -> Model:
        with self._fitting():
            shapes = layout_of(game, architecture).shapes
        needed = {name: np.broadcast_to(np.float32(0), shape) for name, shape in shapes.items()}
        weights = self._fitted(self.weights, needed, game, architecture)
        return LinesModel(game, architecture, {n: w.astype(np.float32) for n, w in weights.items()})

    def _in_torch(self, game: Game, architecture: Architecture) -> Model:
        with loading_torch(f"the {architecture.label} network in {self.path}"):
            from osotrio.agents.networks.building import depends_on_grid, new_model
            from osotrio.agents.networks.torch_model import load_weights
        with self._fitting():
            model = new_model(game, architecture)
        on_other_grid = game.observation_shape[:2] != self.game.observation_shape[:2]
        if on_other_grid and depends_on_grid(model):
            raise InputError(
                f"{self.path} is a model for {self.game.spec}, not for {game.spec}: the weights of "
                f"{architecture.label} depend on the grid, unlike those of lines, conv and pool"
            )
        needed = model.weights()
        weights = self.weights if self.outputs is None else _rewrapped(self.weights, needed)
        load_weights(model.network, self._fitted(weights, needed, game, architecture))
        return model

    @contextlib.contextmanager
    def _fitting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}: its weights do not fit, since {error}") from error

    def _fitted(
        self, weights: _Weights, needed: _Weights, game: Game, architecture: Architecture
    ) -> _Weights:
        """The weights, with the values' rows repeated for partners, or an error."""
        had, wanted = (architecture.num_values(each) for each in (self.game, game))
        if architecture.is_ours and had != wanted:
            weights = {
                name: np.concatenate([rows, rows[-had:]])[: len(rows) + wanted - had]
                if name in needed and len(needed[name]) - len(rows) == wanted - had
                else rows
                for name, rows in weights.items()
            }
        if cause := misfit(weights, needed):
            is_damaged = architecture.is_ours and game.rules_spec == self.game.rules_spec
            raise InputError(
                f"{self.path}{' is damaged' if is_damaged else ''}: its weights do not fit "
                f"{architecture.label} in {game.spec}: {cause}"
            )
        return weights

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


def misfit(weights: _Weights, needed: _Weights) -> str:
    """The first difference between these weights and those that a network has."""
    for name in sorted(needed.keys() ^ weights.keys()):
        return f"{name} is only in the {'network' if name in needed else 'file'}"
    for name, weight in weights.items():
        if weight.shape != needed[name].shape:
            return f"{name} has shape {weight.shape}, not {needed[name].shape}"
        if (weight.dtype.kind == "f") != (needed[name].dtype.kind == "f"):
            return f"{name} holds {weight.dtype}"
    return ""


def _rewrapped(weights: _Weights, needed: _Weights) -> _Weights:
    """The weights under a network's names, if a module around either one prefixes them all."""
    old, new = (
        "".join(os.path.commonprefix(list(names)).rpartition(".")[:2])  # noqa: RUF071
        for names in (weights, needed)
    )
    return {new + name.removeprefix(old): weight for name, weight in weights.items()}


def encode_model(model: Model, history: History | None = None) -> bytes:
    game, architecture = model.game, model.architecture
    fields = {name: str(value) for name, value in vars(architecture).items() if value is not None}
    fields |= {"network": name_of(architecture.network), **(history or History())._asdict()}
    metadata = {"game": game.spec, "encoding_version": str(game.encoding_version), **fields}
    if not architecture.is_ours:
        from osotrio.agents.networks.probe import probe

        metadata["outputs"] = json.dumps(probe(model), separators=(",", ":"))
    return _FORMAT.encode(model.weights(), metadata)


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
