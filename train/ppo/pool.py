"""Past versions of the learner, kept as opponents so that it does not forget how to beat them."""

import copy

import numpy as np
from torch import nn


class SnapshotPool:
    def __init__(self, network: nn.Module, size: int, rng: np.random.Generator) -> None:
        self._size = size
        self._rng = rng
        self.snapshots: list[nn.Module] = []
        self.add(network)

    def add(self, network: nn.Module) -> None:
        """Keep a copy. A full pool drops a random one, but never the untrained first."""
        if len(self.snapshots) == self._size:
            del self.snapshots[self._rng.integers(1, self._size)]
        self.snapshots.append(copy.deepcopy(network).requires_grad_(False))

    def sample(self) -> nn.Module:
        return self.snapshots[self._rng.integers(len(self.snapshots))]
