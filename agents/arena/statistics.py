"""Estimates with 95% confidence intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_CONFIDENCE = 0.95
_TAIL = (1 - _CONFIDENCE) / 2


class Estimate(NamedTuple):
    """A named tuple of a measured `value`, and its 95% interval from `low` to `high`."""

    value: float
    low: float
    high: float


def proportion(successes: int, trials: int) -> Estimate:
    """A proportion with Wilson's interval, which stays honest at 0% and 100%."""
    from scipy import stats  # Slow to import, and most users of the agents never need it.

    interval = stats.binomtest(successes, trials).proportion_ci(_CONFIDENCE, method="wilson")
    return Estimate(successes / trials, float(interval.low), float(interval.high))


def student_quantile(samples: int) -> float:
    """The standard errors that an interval reaches, when so many samples gave their size."""
    from scipy import stats

    return float(stats.t.isf(_TAIL, max(samples - 1, 1)))


def mean(
    samples: ArrayLike, lowest: float, highest: float, strata: ArrayLike | None = None
) -> Estimate:
    """The mean of independent samples, with Student's interval corrected for their skew.

    As in Wilson's interval, each end uses the variance that a true mean there would bring.
    `strata` labels samples whose numbers were fixed in advance, so only the spread within counts.

    After `n` samples, a result with a probability below `1 - 0.025 ** (1 / n)` may not have shown
    up. The interval reaches at least as far as one such result, at either extreme, would pull.
    """
    values = np.asarray(samples, float)
    count, average = len(values), float(values.mean())
    labels = np.zeros(count) if strata is None else strata
    _, stratum, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    is_alone = sizes[stratum] == 1
    residuals = values - np.where(
        is_alone, average, (np.bincount(stratum, values) / sizes)[stratum]
    )
    peers = np.where(is_alone, max(count, 2), sizes[stratum])
    variance = float(np.mean(residuals**2 * peers / (peers - 1)))
    scale = student_quantile(count) ** 2 / count
    shift = scale * float(np.mean(residuals**3)) / variance / 2 if variance else 0.0
    reach = math.sqrt(scale * variance + shift**2)
    unseen = 1 - _TAIL ** (1 / count)
    low = average - max(reach - shift, unseen * (average - lowest))
    high = average + max(reach + shift, unseen * (highest - average))
    return Estimate(average, max(low, lowest), min(high, highest))
