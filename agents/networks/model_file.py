"""The model file: a network's weights, with the game and encoding that they were trained on."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import torch

from osotrio.agents.networks.architecture import Architecture, model_file
from osotrio.agents.networks.model import Model, NotFiniteError
from osotrio.agents.networks.modules import build_network, weight_shapes
from osotrio.agents.networks.tensor_file import TensorFormat
from osotrio.envs import Game, InputError, make_game
from osotrio.envs.util import quote
from osotrio.envs.util.options import build_options

_FORMAT = TensorFormat("model", version=2, max_bytes=256 * 2**20)
_FOREIGN = (".py", ".zip", ".pt", ".pth", ".pkl")


def encode_model(model: Model) -> bytes:
    game, architecture, network = model
    metadata = {
        "game": game.spec,
        "encoding_version": str(game.encoding_version),
        **{name: str(value) for name, value in vars(architecture).items() if value is not None},
    }
    version = 1 if architecture.draw_value is None and architecture.network != "pool" else 2
    return _FORMAT.encode(network.state_dict(), metadata, version)


def load_model(path: Path, game: Game | None = None) -> Model:
    """The network in a model file or run folder, for `game` or else for its own."""
    path = model_file(path)
    try:
        weights, metadata = _FORMAT.read(path)
    except InputError as error:
        if path.suffix in _FOREIGN:
            raise InputError(
                f"{error}; load it in a module of your own, and give python:module.attribute"
            ) from None
        raise
    try:
        trained_on, architecture = _describe(metadata)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    game = game or trained_on
    if game.rules_spec != trained_on.rules_spec:
        raise InputError(f"{path} is a model for {trained_on.spec}, not for {game.spec}")
    shapes = {name: tuple(weight.shape) for name, weight in weights.items()}
    are_numbers = all(weight.is_floating_point() for weight in weights.values())
    if not are_numbers or shapes != weight_shapes(game, architecture):
        raise InputError(f"{path} is damaged: its weights do not fit the network that it names")
    with torch.device("meta"):  # Draws no random weights, so the caller's generator is untouched.
        network = build_network(game, architecture)
    network.load_state_dict(weights, assign=True)
    model = Model(game, architecture, network.float())
    try:
        model.check()
    except NotFiniteError as error:
        raise InputError(f"{path} cannot play, since its training diverged: {error}") from None
    return model


def _describe(metadata: Mapping[str, str]) -> tuple[Game, Architecture]:
    game = make_game(metadata.get("game", ""))
    version = metadata.get("encoding_version")
    if version != str(game.encoding_version):
        raise InputError(
            f"it has encoding version {quote(version)}, and this osotrio has version "
            f"{game.encoding_version}: a newer encoding needs a newer osotrio"
        )
    fields = {field.name: metadata.get(field.name) for field in dataclasses.fields(Architecture)}
    return game, build_options(Architecture, fields, "the network")
