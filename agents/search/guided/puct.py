"""PUCT, as in AlphaZero (Silver et al., 2018)."""

import math

import numpy as np

from osotrio.agents.search.guided.tree import (
    Forest,
    best_child,
    has_value,
    likeliest_untried,
)
from osotrio.envs.compiler import kernel
from osotrio.util import Array

_NOISE_SHARE = 0.25
_CONCENTRATION = 10  # Shared among the legal moves. The paper's 0.3 in chess is about that.
_LEAST_NOISE = 1e-30


def sample_noise(masks: Array, rng: np.random.Generator) -> Array:
    """Gamma samples by position and action, which are Dirichlet noise once they add up to 1."""
    alphas = _CONCENTRATION / masks.sum(axis=1, keepdims=True)
    return rng.standard_gamma(alphas, masks.shape) + _LEAST_NOISE


@kernel
def add_noise(priors: Array, noise: Array) -> None:
    """Mix it into a root's priors, unless it is all zeros."""
    total = 0.0
    for action in range(len(priors)):
        total += noise[action] if priors[action] else 0
    for action in range(len(priors) if total else 0):
        if priors[action]:
            priors[action] += _NOISE_SHARE * (noise[action] / total - priors[action])


@kernel
def select(forest: Forest, tree: int, index: int) -> int:
    """The child with the highest Q + c P sqrt(N) / (1 + n). Before its first visit, Q is 0."""
    node = forest.nodes[index]
    bonus = forest.settings[0].c_puct * math.sqrt(node.started)
    for each in forest.children[index, : node.num_children]:
        child = forest.nodes[each]
        value = child.value[node.mover] if has_value(child) else 0
        child.score = value + bonus * child.prior / (1 + child.started)
    action, _ = likeliest_untried(forest.priors[index])
    return best_child(forest, tree, index, action, bonus * forest.priors[index, action])
