"""Muon (Jordan et al., 2024), an optimizer that orthogonalises each matrix's momentum."""

import collections
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # The authors' coefficients.
_ITERATIONS = 4
_ADAM_RMS = 0.2  # Scaled to this, an update takes AdamW's learning rate (Liu et al., 2025).
_LEAST_SIDE = 16  # Narrower matrices are heads, biases and convolution kernels.


class Muon(torch.optim.AdamW):
    """Muon for matrices and stacks of them, and AdamW for all else.

    torch's own works in bfloat16, which most CPUs only emulate, and takes no stacks.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_side = collections.defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1:
                    by_side[min(weight.shape[-2:])].append(weight)
            for side, weights in by_side.items():
                if side >= _LEAST_SIDE:
                    self._step_matrices(weights, group)
        super().step()

    def _step_matrices(self, weights: list[Any], group: dict[str, Any]) -> None:
        for weight in weights:
            state = self.state[weight]
            if not state:  # AdamW loads no state without a step.
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            weight.grad.lerp_(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
        for weight, update in zip(weights, orthogonalized([w.grad for w in weights]), strict=True):
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update, alpha=group["lr"] * _ADAM_RMS * math.sqrt(max(weight.shape[-2:])))
            weight.grad = None  # So AdamW passes over it.


def orthogonalized(matrices: Sequence[Tensor]) -> list[Tensor]:
    """The same singular vectors, with all but the least singular values brought near 1.

    Their shorter sides must be equal. Newton-Schulz iteration then needs only their Gram matrices,
    which make one stack: for small networks, the number of operations is the cost.
    """
    wide = [each.mT if each.shape[-2] > each.shape[-1] else each for each in matrices]
    stacks = [each.reshape(-1, *each.shape[-2:]) for each in wide]
    gram = torch.cat([stack.bmm(stack.mT) for stack in stacks])
    squares = gram.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-24
    a, b, c = _NEWTON_SCHULZ
    identity = torch.eye(gram.shape[1], dtype=gram.dtype, device=gram.device)
    gram, product = gram / squares, identity * squares.rsqrt()
    for iteration in range(_ITERATIONS):
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c).add_(identity, alpha=a)
        product = factor.bmm(product)
        if iteration < _ITERATIONS - 1:
            gram = factor.bmm(gram).bmm(factor)
    products = zip(
        torch.split(product, list(map(len, stacks))), stacks, wide, matrices, strict=True
    )
    return [
        left.bmm(stack).view_as(own) if own is given else stack.mT.bmm(left.mT).view_as(given)
        for left, stack, own, given in products
    ]
