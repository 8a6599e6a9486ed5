"""The one way in for a network, ours or a user's: build it, and try it out."""

import contextlib
import dataclasses
import inspect
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.isolation import FirstWeights, GlobalGenerators, torch_defaults
from osotrio.agents.networks.lines.model import LinesModel
from osotrio.agents.networks.lines.module import LinesNet
from osotrio.agents.networks.lines.weights import lines_of
from osotrio.agents.networks.model import Model, sample_states
from osotrio.agents.networks.modules import ConvNet, Mlp, PoolNet, Shape
from osotrio.agents.networks.torch_model import Borrowed, TorchModel, device_of
from osotrio.envs import Game, InputError
from osotrio.envs.core.observer import Planes, mover_planes, planes_box
from osotrio.util import describe, quote
from osotrio.util.naming import name_of

_OURS = {"mlp": Mlp, "conv": ConvNet, "pool": PoolNet, "lines": LinesNet}
_MAX_WEIGHTS = 50_000_000
_PLANES_IN_WORDS = {
    "plain": "plain planes",
    "derived": "derived planes",
    "both": "plain and derived planes",
}


def new_model(game: Game, architecture: Architecture, seed: int = 0) -> Model:
    """An untrained model in float32 and evaluation mode."""
    shape = planes_box(game, architecture.planes).shape
    sizes = shape, game.num_actions, architecture.num_values(game)
    if architecture.is_ours:
        with torch.device("meta"):  # Counts the weights without making them.
            _require_small(_construct(game, architecture, *sizes))
    else:
        seed = seed if architecture.seed is None else architecture.seed
        architecture = dataclasses.replace(architecture, seed=seed)
    with _building(architecture, seed):
        network = _construct(game, architecture, *sizes).float().eval()
        _check_outputs(network, architecture.label, game, architecture.planes, {sizes[-1]})
    for name, each in network.state_dict().items():
        if not isinstance(each, Tensor) or each.layout != torch.strided or each.is_complex():
            raise InputError(
                f"{architecture.label} has {name} in its state_dict, and a model file holds only "
                "dense real tensors: make a constant a buffer with persistent=False"
            )
    _require_small(network)
    if not any(weight.requires_grad for weight in network.parameters()):
        raise InputError(f"{architecture.label} has no weights to train")
    return _model(game, architecture, network)


def model_on(model: Model, device: torch.device) -> Model:
    """A copy that plays on a device."""
    return _model(model.game, model.architecture, model.frozen().network.to(device))


def _model(game: Game, architecture: Architecture, network: nn.Module) -> Model:
    is_compiled = architecture.network == "lines" and device_of(network).type == "cpu"
    return (LinesModel if is_compiled else TorchModel)(game, architecture, network)


def borrowed_model(module: nn.Module, game: Game, planes: Planes) -> Model:
    """A model over a user's own module, which they may go on training."""
    network, name = Borrowed(module).train(False), name_of(type(module))
    counts = {1, game.num_players}
    num_values = _check_outputs(network, type(module).__name__, game, planes, counts)
    draw_value = None if num_values == 1 else 0.0
    return TorchModel(game, Architecture(name, draw_value=draw_value, planes=planes), network)


def weight_shapes(network: nn.Module) -> dict[str, Shape]:
    return {name: tuple(weight.shape) for name, weight in network.state_dict().items()}


def depends_on_grid(model: Model) -> bool:
    """Whether the shapes of the weights change with the size of the grid."""
    game, architecture = model.game, model.architecture
    rows, cols, depth = planes_box(game, architecture.planes).shape
    larger = (rows + 1, cols, depth), game.num_actions + game.num_actions // (rows * cols) * cols
    with _building(architecture, seed=0):
        try:
            other = _construct(game, architecture, *larger, model.num_values).eval()
            other(torch.zeros(2, *larger[0]))  # Lazy layers take their sizes now.
        except Exception:
            return True
    return weight_shapes(other) != weight_shapes(model.network)


@contextlib.contextmanager
def learning(network: nn.Module) -> Iterator[None]:
    """Switch dropout and batch norm to training within, and back to evaluation after."""
    network.train()
    try:
        yield
    finally:
        network.eval()


@contextlib.contextmanager
def _building(architecture: Architecture, seed: int) -> Iterator[None]:
    drawing = contextlib.nullcontext() if architecture.is_ours else GlobalGenerators(seed).lent()
    with torch_defaults(), drawing, FirstWeights(seed):
        yield


def _construct(game: Game, architecture: Architecture, *sizes: Any) -> nn.Module:
    """Call the class with the input's shape, the numbers of actions and values, and its options."""
    label = architecture.label
    constructor = _OURS[architecture.network] if architecture.is_ours else architecture.network
    if isinstance(constructor, nn.Module) or not callable(constructor):
        raise InputError(f"{label} must be a class of network, not {quote(constructor)}")
    given = {"width": architecture.width, "layers": architecture.layers}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if constructor is LinesNet:
        options["lines"] = lines_of(game, architecture.planes)
    try:
        inspect.signature(constructor).bind(*sizes, **options)
    except TypeError as error:
        wanted = ", ".join(["input_shape", "num_actions", "num_values", *options])
        raise InputError(f"{label} must take ({wanted}): {error}") from None
    try:
        network = constructor(*sizes, **options)
    except Exception as error:
        raise InputError(f"{label}{sizes} raised {describe(error)}") from error
    if not isinstance(network, nn.Module):
        raise InputError(f"{label} must make a torch.nn.Module, not {quote(network)}")
    return network


def _check_outputs(
    network: nn.Module, label: str, game: Game, planes: Planes, value_counts: set[int]
) -> int:
    """The number of values, if all outputs are as they should be for many positions and for one."""
    inputs = torch.from_numpy(mover_planes(game, sample_states(game), planes)).float()
    for batch in (inputs, inputs[:1]):
        try:
            with torch.no_grad():
                outputs = network(batch.to(device_of(network)))
        except Exception as error:
            raise InputError(
                f"{label} cannot read the {_PLANES_IN_WORDS[planes]} of {game.spec}, which are "
                f"(batch, rows, cols, planes) = {tuple(batch.shape)}: {describe(error)}"
            ) from error
        is_pair = isinstance(outputs, tuple | list) and len(outputs) == 2
        if not is_pair or not all(isinstance(each, Tensor) for each in outputs):
            raise InputError(
                f"{label} must return two tensors, (logits, values), not a {type(outputs).__name__}"
            )
        widths = {"logits": {game.num_actions}, "values": value_counts}
        for (name, allowed), output in zip(widths.items(), outputs, strict=True):
            shapes = [(len(batch), width) for width in sorted(allowed)]
            if output.shape not in shapes:
                raise InputError(
                    f"{label} gave {name} of shape {tuple(output.shape)} for a batch of "
                    f"{len(batch)}, and they must have shape {' or '.join(map(str, shapes))}"
                )
        if outputs[0].isnan().any() or outputs[0].isposinf().any():
            raise InputError(
                f"{label} gave logits that are NaN or +inf. It need not mask them, and if it does, "
                "masked_fill is safe where a product with infinity is not"
            )
    return int(outputs[1].shape[1])


def _require_small(network: nn.Module) -> None:
    count = sum(map(math.prod, weight_shapes(network).values()))
    if count > _MAX_WEIGHTS:
        raise InputError(
            f"this network would have {count:,} weights, and the limit is {_MAX_WEIGHTS:,}: "
            "lower its width or layers"
        )
