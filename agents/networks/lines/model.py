"""A `lines` model, which plays as compiled code on the CPU wherever its torch module is."""

import dataclasses
from typing import TYPE_CHECKING, Any

from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.lines.forward import CompiledLines
from osotrio.agents.networks.lines.weights import Weights, layout_of
from osotrio.agents.networks.model import Model
from osotrio.envs import Game
from osotrio.util import Array
from osotrio.util.interrupts import loading_torch

if TYPE_CHECKING:
    from torch import Tensor, nn


class LinesModel(Model):
    """It holds arrays until someone asks for its `network`, and from then on follows that."""

    def __init__(
        self, game: Game, architecture: Architecture, source: "dict[str, Array] | nn.Module"
    ) -> None:
        super().__init__(game, architecture)
        self._source = source
        self._compiled: CompiledLines | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": None}

    @property
    def network(self) -> "nn.Module":
        if isinstance(self._source, dict):
            with loading_torch("an agent's network"):
                from osotrio.agents.networks.lines.module import module_with
            self._source = module_with(self.game, self.architecture, self._source)
        return self._source

    def weights(self) -> dict[str, Array]:
        if isinstance(source := self._source, dict):
            return source
        return {name: getattr(source, name).float().numpy(force=True) for name in Weights._fields}

    def frozen(self) -> "LinesModel":
        copies = {name: weight.copy() for name, weight in self.weights().items()}
        return LinesModel(self.game, self.architecture, copies)

    def forward(self) -> CompiledLines:
        if self._compiled is None or not isinstance(self._source, dict):
            layout = layout_of(self.game, self.architecture)
            squashes = self.architecture.draw_value is not None
            self._compiled = CompiledLines(layout, layout.padded(self.weights()), squashes)
        return self._compiled

    def differentiable(self, planes: "Tensor") -> "tuple[Tensor, Tensor]":
        from osotrio.agents.networks.lines.autograd import CompiledCall

        if planes.is_cpu:
            weights = (getattr(self.network, name) for name in Weights._fields)
            compiled = dataclasses.replace(self.forward(), squashes=False)
            logits, values = CompiledCall.apply(compiled, planes.numpy(force=True), *weights)  # type: ignore[no-untyped-call]
        else:
            logits, values = self.network(planes)
        return logits, values
