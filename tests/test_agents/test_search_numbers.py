"""Cases worked out by hand from Danihelka et al. (2022) and Silver et al. (2018)."""

import numpy as np
import pytest

from osotrio.agents import Search
from osotrio.agents.search.guided.gumbel import visits_in_round

PRIORS = [0.5, 0.25] + [0.01] * 25


def searched(search, priors, root_value, first_move_values, explore=False):
    """A search in which a position is worth to seat 0 whatever its first move is."""

    def evaluate(observations, masks):
        forest = search.forest
        leaf = node = forest.leaves[0]
        while forest.nodes["parent"][node] > 0:
            node = forest.nodes["parent"][node]
        value = first_move_values[forest.nodes["action"][node]] if node else root_value
        sign = -1 if forest.states[leaf, 0] else 1
        return np.log([priors]), sign * np.array([[value, -value]])

    return search.run([search.game.new_state()], evaluate, explore)


def test_gumbels_policy_target_move_and_value():
    # Moves 0 and 1 get a visit each. The mixed value is
    # (0.1 + 2 * (0.5 * -0.1 + 0.25 * 0.4) / 0.75) / 3 = 0.07778, and sigma multiplies by
    # (50 + 1) * 0.2 = 10.2, which gives -1.81333 and 3.28667. The policy's total is then
    # 0.5 * exp(-1.81333) + 0.25 * exp(3.28667) + 25 * 0.01 = 0.08156 + 6.68838 + 0.25 = 7.01994.
    found = searched(Search("otrio", 2, considered=2), PRIORS, 0.1, [-0.1, 0.4])
    assert found.policies[0] == pytest.approx([0.011618, 0.952769] + [0.0014245] * 25, rel=1e-3)
    assert (found.actions[0], found.visits[0].tolist()) == (1, [1, 1] + [0] * 25)
    # (0.011618 * -0.1 + 0.952769 * 0.4) / (0.011618 + 0.952769)
    assert found.values[0] == pytest.approx([0.39398, -0.39398], abs=1e-5)


def test_below_the_root_the_visits_follow_the_improved_policy():
    # With equal values the policy is the prior: after move 2, 0.75 for move 3 and 0.01 for the
    # others. Less move 3's share of the visits, that is 0.75, 0.25, 0.08, 0 and 0.15 in turn.
    search = Search("otrio", 12, considered=2, shortcuts=False)
    searched(search, [0.004] * 2 + [0.6, 0.3] + [0.004] * 23, 0, [0] * 27)
    nodes = search.forest.nodes
    reply = nodes[(nodes["parent"] == search.forest.children[0, 0]) & (nodes["visits"] > 0)]
    assert reply[["action", "visits"]].tolist() == [(3, 4), (0, 1)]


@pytest.mark.parametrize(
    ("simulations", "values", "visits"),
    [
        # Two rounds: 24 // (2 * 4) = 3 visits each, and then 24 // (2 * 2) = 6 more.
        (24, [0, 0.3, -0.2, 0.5], [3, 9, 3, 9]),
        # Three rounds, of 2, 4 and 8 visits.
        (48, [0.1, 0.6, 0, 0.3, -0.1, 0.4, -0.2, 0.5], [2, 14, 2, 6, 2, 6, 2, 14]),
    ],
)
def test_sequential_halving_keeps_the_better_half(simulations, values, visits):
    search = Search("oso", simulations, considered=len(values))
    found = searched(search, [1 / 128] * 128, 0.0, values)
    assert found.visits[0].tolist() == visits + [0] * (128 - len(visits))
    assert found.actions[0] == np.argmax(values)


def test_the_schedule_of_the_papers_figure_1():
    assert [visits_in_round(200, 4, candidates) for candidates in (16, 8, 4, 2)] == [3, 6, 12, 25]


def test_gumbel_noise_samples_the_move_from_the_policy():
    search, states = Search("otrio", 1, seed=0), 4000
    answer = lambda seen, _: (np.log([PRIORS] * len(seen)), np.zeros((len(seen), 2)))  # noqa: E731
    found = search.run([search.game.new_state()] * states, answer, explore=True)
    assert np.bincount(found.actions) / states == pytest.approx(PRIORS, abs=0.02)


def test_pucts_visits_policy_and_value():
    # Q + 1.25 P sqrt(N) / (1 + n) for moves 0 and 1, whose Q is 0 before their first visit:
    #   N = 1: 0.625, 0.313    N = 2: 0.342, 0.442    N = 3: 0.441, 0.671
    #   N = 4: 0.525, 0.608    N = 5: 0.599, 0.575    N = 6: 0.410, 0.591
    order = [0, 1, 1, 1, 0, 1]
    for count in range(1, 7):
        found = searched(Search("otrio", count, "puct", shortcuts=False), PRIORS, 0.1, [-0.1, 0.4])
        assert found.visits[0].tolist() == np.bincount(order[:count], minlength=27).tolist()
    assert found.policies[0] == pytest.approx([2 / 6, 4 / 6] + [0] * 25)
    assert found.actions[0] == 1
    assert found.values[0] == pytest.approx([1.5 / 7, -1.5 / 7])  # 0.1 + 2 * -0.1 + 4 * 0.4


def test_a_larger_c_puct_follows_the_priors():
    # With 5: (2.5, 1.25), (1.668, 1.768), (2.065, 1.483) and (1.567, 1.65).
    search = Search("otrio", 4, "puct", c_puct=5, shortcuts=False)
    assert searched(search, PRIORS, 0.1, [-0.1, 0.4]).visits[0, :2].tolist() == [2, 2]


def test_puct_takes_a_quarter_of_its_priors_from_dirichlet_noise():
    search = Search("otrio", 0, "puct", seed=5)
    searched(search, PRIORS, 0, [], explore=True)
    noise = np.random.default_rng(5).standard_gamma(10 / 27, 27)
    expected = 0.75 * np.array(PRIORS) + 0.25 * noise / noise.sum()
    assert search.forest.priors[0] == pytest.approx(expected, rel=1e-5)
