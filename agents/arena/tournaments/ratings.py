"""Bradley–Terry ratings on the Elo scale, with 95% intervals.

Each side wins with a probability in proportion to its agent's strength, which for two sides
is the Bradley–Terry model, and for more is Luce's. Firth's penalty keeps an unbeaten agent finite.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from osotrio.agents.arena.statistics import Estimate, student_quantile
from osotrio.util import Array

ELO_PER_LOGIT = 400 / math.log(10)

_Z_95 = 1.959964
_MOST_STEPS = 500
_UNSEEN_VARIANCE = 0.5  # For each pair: results that never varied still prove only so much.


class Outcome(NamedTuple):
    first: int
    second: int
    share: float
    """Of the win, for `first`. The sides share a draw equally."""
    odds: float = 1.0
    """The sides that `first` held, over those of `second`."""
    opening: int = 0


def rate(outcomes: Sequence[Outcome], num_agents: int, anchor: int) -> list[Estimate]:
    """The anchor is 0. Every agent must be linked to it through games."""
    first, second, shares, odds, openings = np.array(outcomes).T
    seatings, seating_of = np.unique(np.c_[first, second, odds], axis=0, return_inverse=True)
    seating_of = seating_of.ravel()  # NumPy 2.0.0 gives a column.
    identity = np.delete(np.eye(num_agents), anchor, axis=1)
    design = identity[seatings[:, 0].astype(int)] - identity[seatings[:, 1].astype(int)]
    games, wins = np.bincount(seating_of), np.bincount(seating_of, shares)
    strengths, probabilities, inverse = _fit(design, np.log(seatings[:, 2]), games, wins)

    # The spread comes from the results themselves, since draws narrow it, and from whole openings,
    # since the games that share one are not independent, whichever pairs play them.
    influence = design @ inverse
    _, opening_of = np.unique(openings, return_inverse=True)
    count = int(opening_of.max()) + 1
    surprises = shares - probabilities[seating_of]
    pulls = [np.bincount(opening_of, surprises * each[seating_of]) for each in influence.T]
    pair_keys = seatings[:, 0] * num_agents + seatings[:, 1]
    _, one_seating, pair_of = np.unique(pair_keys, return_index=True, return_inverse=True)
    expected = np.bincount(pair_of, games * probabilities * (1 - probabilities))
    unseen = np.minimum(expected, _UNSEEN_VARIANCE) @ influence[one_seating] ** 2
    seen = np.square(pulls).sum(axis=1) * count / max(count - 1, 1)
    margins = np.sqrt(student_quantile(count) ** 2 * seen + _Z_95**2 * unseen)

    elos, reach = (ELO_PER_LOGIT * identity @ logits for logits in (strengths, margins))
    return [
        Estimate(*map(float, row)) for row in zip(elos, elos - reach, elos + reach, strict=True)
    ]


def _fit(design: Array, offsets: Array, games: Array, wins: Array) -> tuple[Array, Array, Array]:
    """Firth's logistic regression, by Fisher scoring in short steps."""
    strengths = np.zeros(design.shape[1])
    for _ in range(_MOST_STEPS):
        probabilities = 1 / (1 + np.exp(-(design @ strengths + offsets)))
        weights = games * probabilities * (1 - probabilities)
        inverse = np.linalg.inv(design.T @ (weights[:, None] * design))
        leverages = weights * (design @ inverse * design).sum(axis=1)
        residuals = wins - games * probabilities + leverages * (0.5 - probabilities)
        step = inverse @ design.T @ residuals / 2
        strengths += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-9:
            break
    return strengths, probabilities, inverse
