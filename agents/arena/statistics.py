"""Estimates with 95% confidence intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_CONFIDENCE = 0.95


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def proportion(successes: int, trials: int) -> Estimate:
    """A proportion with Wilson's interval, which stays honest at 0% and 100%."""
    from scipy import stats  # Slow to import, and most users of the agents never need it.

    interval = stats.binomtest(successes, trials).proportion_ci(_CONFIDENCE, method="wilson")
    return Estimate(successes / trials, float(interval.low), float(interval.high))


def mean(values: Sequence[float], lowest: float, highest: float) -> Estimate:
    """A mean with Student's interval, widened where few or equal values make that too narrow.

    After `n` games, a result with a probability below `1 - 0.025 ** (1 / n)` may not have shown up.
    The interval reaches at least as far as one such result, at either extreme, would pull.
    """
    from scipy import stats

    count, average, tail = len(values), float(np.mean(values)), (1 - _CONFIDENCE) / 2
    spread = 0.0
    if count > 1:
        spread = float(stats.t.isf(tail, count - 1) * np.std(values, ddof=1) / math.sqrt(count))
    unseen = 1 - tail ** (1 / count)
    low = average - max(spread, unseen * (average - lowest))
    high = average + max(spread, unseen * (highest - average))
    return Estimate(average, max(low, lowest), min(high, highest))
