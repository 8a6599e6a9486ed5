"""What a user's network computes in a few positions, by which a file knows its code again."""

import functools

import numpy as np
import torch

from osotrio.agents.networks.isolation import GlobalGenerators, torch_defaults
from osotrio.agents.networks.model import Model
from osotrio.agents.networks.torch_model import copy_of
from osotrio.envs import Game
from osotrio.envs.core.observer import action_masks, mover_planes
from osotrio.util import Array

_POSITIONS = 8
_LARGEST_GAP = 100  # Below the best logit. A move there is as good as masked.
_NOISE_MARGIN = 4  # For a network with a random generator of its own.
_ROUNDING = 1e-4  # Of the largest output. Processors differ by about a hundredth of that.


def probe(model: Model, is_training: bool = False) -> list[float]:
    """How far two calls differ, then its legal logits, its values and in training its gradients."""
    game, architecture = model.game, model.architecture
    states = _states(game)
    masks = action_masks(game, states).astype(bool)

    def outputs() -> Array:
        planes = torch.from_numpy(mover_planes(game, states, architecture.planes)).float()
        with GlobalGenerators(seed=0).lent(), torch.set_grad_enabled(is_training):
            logits, values = network(planes)
            sizes = []
            if is_training:
                network.zero_grad()
                (logits[torch.from_numpy(masks)].sin().mean() + values.sin().mean()).backward()
                sizes = [
                    0 if w.grad is None else w.grad.norm().item() for w in network.parameters()
                ]
        legal = np.where(masks, np.nan_to_num(logits.detach().double().numpy()), -np.inf)
        gaps = (legal - legal.max(axis=1, keepdims=True)).clip(min=-_LARGEST_GAP)
        return np.concatenate([gaps[masks], values.detach().double().flatten(), np.log1p(sizes)])

    with torch_defaults(threads=1):
        network = copy_of(model.network).cpu().train(is_training)
        first, second = outputs(), outputs()
    return list(np.nan_to_num([np.abs(first - second).max(), *first]).round(6).tolist())


def agree(stored: list[float], found: list[float]) -> bool:
    if len(stored) != len(found):
        return False
    tolerance = _NOISE_MARGIN * stored[0] + _ROUNDING * max(1, *map(abs, stored))
    return np.allclose(found[1:], stored[1:], rtol=0, atol=tolerance)


@functools.lru_cache(8)
def _states(game: Game) -> Array:
    """Positions from all stages of one game. Stored files depend on them, so they never change."""
    state, states = game.new_state(), list[Array]()
    while not state.is_over:
        states.append(state.array.copy())
        actions = state.legal_actions()
        state.apply(actions[len(states) ** 3 % len(actions)])
    return np.stack([states[len(states) * place // _POSITIONS] for place in range(_POSITIONS)])
