"""The error for a network that has diverged."""

from collections.abc import Iterable

import torch

from osotrio.envs import InputError


class NotFiniteError(InputError):
    """A network has NaN or infinity in its weights or its outputs."""


def not_finite(what: str) -> NotFiniteError:
    return NotFiniteError(f"the network's {what} are NaN or infinite")


def require_finite(what: str, tensors: Iterable[torch.Tensor]) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise not_finite(what)
