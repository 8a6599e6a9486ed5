import itertools
import math

import numpy as np
import pytest

from osotrio.agents.arena.tournaments.ratings import ELO_PER_LOGIT, Outcome, rate

TRUTH = np.array([0.0, 120.0, 300.0, -150.0])


def simulated(rng, openings, draws=0.0, sides=2):
    """A draw takes the place of a win and a loss, and so leaves the expected score as it is."""
    outcomes = []
    for first, second in itertools.combinations(range(len(TRUTH)), 2):
        for opening, odds in itertools.product(range(openings), (sides - 1, 1 / (sides - 1))):
            strength = odds * 10 ** ((TRUTH[first] - TRUTH[second]) / 400)
            chance = strength / (1 + strength)
            drawn = draws * 2 * min(chance, 1 - chance)
            luck = rng.random()
            share = 0.5 if luck < drawn else float(luck < chance + drawn / 2)
            outcomes.append(Outcome(first, second, share, odds, opening))
    return outcomes


@pytest.mark.parametrize("sides", [2, 4])
def test_known_strengths_are_recovered(sides):
    ratings = rate(simulated(np.random.default_rng(0), 2000, sides=sides), 4, anchor=1)
    assert [rating.value for rating in ratings] == pytest.approx(TRUTH - 120, abs=12)
    assert ratings[1] == (0, 0, 0)


@pytest.mark.parametrize(("draws", "sides"), [(0, 2), (0.6, 2), (0, 3)])
def test_intervals_cover_the_truth_95_times_in_100(draws, sides):
    rng = np.random.default_rng(1)
    covered = [
        rating.low <= truth <= rating.high
        for _ in range(300)
        for rating, truth in zip(
            rate(simulated(rng, 25, draws, sides), 4, 0)[1:], TRUTH[1:], strict=True
        )
    ]
    assert 0.93 < np.mean(covered) < 0.975


def test_an_unbeaten_agent_is_rated_as_if_it_had_drawn_once():
    _, winner = rate([Outcome(0, 1, 0.0, opening=number) for number in range(100)], 2, 0)
    assert winner.value == pytest.approx(ELO_PER_LOGIT * math.log(100.5 / 0.5))
    assert 0 < winner.low < winner.value < winner.high < 2000


def test_nothing_but_draws_proves_only_so_much():
    _, equal = rate([Outcome(0, 1, 0.5, opening=number) for number in range(20)], 2, 0)
    assert equal.low < -10 < equal.value < 10 < equal.high
