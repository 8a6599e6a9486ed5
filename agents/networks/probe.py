"""What a user's network computes in a few positions, by which a file knows its code again."""

import functools

import numpy as np
import torch

from osotrio.agents.networks.isolation import GlobalGenerators, torch_defaults
from osotrio.agents.networks.model import Model, copy_of
from osotrio.envs import Game
from osotrio.envs.core.observer import action_masks, mover_planes
from osotrio.envs.util import Array

_POSITIONS = 8
_LARGEST_GAP = 100  # Below the best logit. A move there is as good as masked.
_ROUNDING = 1e-4  # Of the largest output. Processors differ by about a hundredth of that.


def probe(model: Model, is_training: bool = False) -> list[float] | None:
    """Its legal logits and its values, on the CPU. None if they vary from call to call."""
    game, architecture, _ = model
    states = _states(game)
    masks = action_masks(game, states).astype(bool)

    def outputs() -> list[float]:
        with GlobalGenerators(seed=0).lent(), torch.set_grad_enabled(is_training):
            planes = torch.from_numpy(mover_planes(game, states, architecture.planes)).float()
            logits, values = (each.detach().double().numpy() for each in network(planes))
        legal = np.where(masks, np.nan_to_num(logits), -np.inf)
        gaps = (legal - legal.max(axis=1, keepdims=True)).clip(min=-_LARGEST_GAP)
        return [round(each, 6) for each in (*gaps[masks].tolist(), *values.ravel().tolist())]

    with torch_defaults(threads=1):
        network = copy_of(model.network).cpu().train(is_training)
        first = outputs()
        return first if agree(first, outputs()) else None


def agree(stored: list[float] | None, found: list[float] | None) -> bool:
    if stored is None or found is None or len(stored) != len(found):
        return stored is None
    return np.allclose(found, stored, rtol=0, atol=_ROUNDING * max(1, *map(abs, stored)))


@functools.lru_cache(8)
def _states(game: Game) -> Array:
    """Positions from all stages of one game. Stored files depend on them, so they never change."""
    state, states = game.new_state(), list[Array]()
    while not state.is_over:
        states.append(state.array.copy())
        actions = state.legal_actions()
        state.apply(actions[len(states) ** 3 % len(actions)])
    return np.stack([states[len(states) * place // _POSITIONS] for place in range(_POSITIONS)])
