"""Muon (Jordan et al., 2024), an optimizer that orthogonalises each matrix's momentum."""

import math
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
            for weight in group["params"]:
                if (
                    weight.grad is not None
                    and weight.ndim > 1
                    and min(weight.shape[-2:]) >= _LEAST_SIDE
                ):
                    self._step_matrix(weight, group)
                    weight.grad = None  # So AdamW passes over it.
        super().step()

    def _step_matrix(self, weight: Any, group: dict[str, Any]) -> None:
        state = self.state[weight]
        if not state:  # AdamW loads no state without a step.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
        update = orthogonalized(weight.grad.lerp(state["momentum"], _MOMENTUM))
        weight.mul_(1 - group["lr"] * group["weight_decay"])
        weight.sub_(update, alpha=group["lr"] * _ADAM_RMS * math.sqrt(max(weight.shape[-2:])))


def orthogonalized(matrices: Tensor) -> Tensor:
    """The same singular vectors, with all but the least singular values brought near 1."""
    is_tall = matrices.shape[-2] > matrices.shape[-1]
    wide = matrices.mT if is_tall else matrices
    stack = wide.reshape(-1, *wide.shape[-2:])
    stack = stack / (stack.norm(dim=(1, 2), keepdim=True) + 1e-12)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_ITERATIONS):
        gram = stack @ stack.mT
        stack = torch.baddbmm(
            stack, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), stack, beta=a
        )
    return stack.view(wide.shape).mT if is_tall else stack.view(wide.shape)
