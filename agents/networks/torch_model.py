"""A model that torch runs: `mlp`, `conv`, `pool`, a user's network, or any on a GPU."""

import contextlib
import copy
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.finite import not_finite
from osotrio.agents.networks.isolation import torch_defaults, torch_threads
from osotrio.agents.networks.model import Model
from osotrio.agents.networks.modules import LEAST_LOGIT
from osotrio.agents.search.guided.search import Evaluator
from osotrio.envs import Game, InputError
from osotrio.util import Array, Lock
from osotrio.util.threads import pieces, spread

_INPUTS_WORTH_THREADS = 100_000
_INPUTS_A_PIECE = 120_000
_MOST_PIECES = 16
_LOCK = Lock()  # Several agents may share one of a user's modules.


class Borrowed(nn.Module):
    """Runs a user's own module in evaluation mode, and leaves it in the mode that it was in."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def train(self, mode: bool = True) -> "Borrowed":
        self.training = mode
        return self

    def forward(self, planes: Tensor) -> Any:
        numbers = (each.dtype for each in self.parameters() if each.is_floating_point())
        with _LOCK:
            training = [each for each in self.module.modules() if each.training]
            if training:
                self.module.eval()
            try:
                return self.module(planes.to(next(numbers, planes.dtype)))
            finally:
                for each in training:
                    each.training = True


def device_of(network: nn.Module) -> torch.device:
    return next((weight.device for weight in network.parameters()), torch.device("cpu"))


def weights_of(network: nn.Module) -> dict[str, torch.Tensor]:
    """A copy of the weights to save. Tied ones come apart, since a file can share no memory."""
    return {name: weight.clone() for name, weight in network.state_dict().items()}


def load_weights(network: nn.Module, weights: dict[str, Array]) -> None:
    network.load_state_dict({name: torch.from_numpy(each.copy()) for name, each in weights.items()})


class _Detaching(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and (not args[0].is_leaf or args[0].is_sparse_csr):
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def copy_of(network: nn.Module) -> nn.Module:
    """A deep copy, also of a network that has kept a tensor from its last gradient step."""
    with _Detaching():
        return copy.deepcopy(network)


class TorchModel(Model):
    def __init__(self, game: Game, architecture: Architecture, network: nn.Module) -> None:
        super().__init__(game, architecture)
        self._network = network
        self.is_borrowed = isinstance(network, Borrowed)

    @property
    def network(self) -> nn.Module:
        return self._network

    @property
    def module(self) -> nn.Module:
        return self._network.module if isinstance(self._network, Borrowed) else self._network

    def weights(self) -> dict[str, Array]:
        return {name: each.numpy(force=True) for name, each in self._network.state_dict().items()}

    def frozen(self) -> "TorchModel":
        return TorchModel(self.game, self.architecture, copy_of(self._network))

    def forward(self) -> Evaluator:
        return functools.partial(self._forward, torch.get_num_threads())

    def differentiable(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        if len(parts := self._cut(planes)) > 1:
            logits, values = _InPieces.apply(self._network, parts, *self._network.parameters())  # type: ignore[no-untyped-call]
        else:
            logits, values = self._network(planes.float())
        return logits, values

    def _forward(self, threads: int, planes: Array, masks: Array) -> tuple[Array, Array]:
        settings = contextlib.nullcontext if self.is_borrowed else torch_defaults
        # For a small batch, more threads would only wait for one whose core is busy.
        with settings(), torch_threads(1 if planes.size < _INPUTS_WORTH_THREADS else threads):
            parts = self._cut(torch.from_numpy(planes).to(device_of(self._network)))
            run = functools.partial(self._outputs, torch.get_num_threads())
            logits, values = map(torch.cat, zip(*spread(run, parts), strict=True))
            logits = logits.clamp(min=LEAST_LOGIT)
            if not (logits.sum() + values.sum()).isfinite():
                raise not_finite("outputs")
            values = values if self.architecture.draw_value is None else values.tanh()
            return logits.numpy(), values.numpy()

    def _outputs(self, threads: int, planes: Tensor) -> tuple[Tensor, Tensor]:
        # In inference mode, a tensor that the network keeps could never take part in learning.
        with torch_threads(threads), torch.no_grad():
            logits, values = (each.detach().float().cpu() for each in self._network(planes.float()))
        wanted = (len(planes), self.game.num_actions), (len(planes), self.num_values)
        if (shapes := (tuple(logits.shape), tuple(values.shape))) != wanted:
            raise InputError(f"{self.architecture.label} gave shapes {shapes}, not {wanted}")
        return logits, values

    def _cut(self, planes: Tensor) -> list[Tensor]:
        """Pieces for the workers. Torch rounds by a batch's size, so only that decides them.

        A user's network may mix its batch's rows, keep tensors or draw numbers, and gets it whole.
        """
        is_cut = self.architecture.is_ours and planes.is_cpu and torch.get_num_threads() == 1
        count = min(planes.numel() // _INPUTS_A_PIECE, _MOST_PIECES) if is_cut else 1
        return [planes[part] for part in pieces(len(planes), 1 << max(count.bit_length() - 1, 0))]

    def _parameters(self) -> Iterable[Array]:
        return (weight.numpy(force=True) for weight in self._network.parameters())


class _InPieces(torch.autograd.Function):
    """Data parallelism over the workers. The pieces' gradients are added in their own order."""

    @staticmethod
    def forward(context: Any, network: nn.Module, parts: Sequence[Tensor], *weights: Tensor) -> Any:
        def run(planes: Tensor) -> Any:
            with torch_threads(1), torch.enable_grad():
                return network(planes.float())

        context.weights, context.outputs = weights, spread(run, parts)
        return tuple(map(torch.cat, zip(*context.outputs, strict=True)))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        def run(piece: Any) -> Any:
            with torch_threads(1):
                return torch.autograd.grad(piece[0], context.weights, piece[1:])

        sizes = [len(logits) for logits, _ in context.outputs]
        by_piece = zip(
            context.outputs, *(torch.split(each, sizes) for each in gradients), strict=True
        )
        totals, *others = spread(run, list(by_piece))
        for other in others:
            for total, gradient in zip(totals, other, strict=True):
                total.add_(gradient)
        return None, None, *totals
