"""The compiled `lines` network as one operation of torch's, so that any loss can train it."""

from typing import Any

import torch
from torch import Tensor

from osotrio.agents.networks.lines.backward import gradients
from osotrio.agents.networks.lines.forward import CompiledLines
from osotrio.util import Array


class CompiledCall(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, network: CompiledLines, planes: Array, *weights: Tensor) -> Any:
        """`network` has a copy of the weights, which are here only to receive their gradients."""
        context.inputs = network, planes
        return tuple(map(torch.from_numpy, network(planes)))

    @staticmethod
    def backward(context: Any, d_logits: Tensor, d_values: Tensor) -> Any:
        network, planes = context.inputs
        found = gradients(network, planes, d_logits.numpy(), d_values.numpy())
        return None, None, *map(torch.from_numpy, found)
