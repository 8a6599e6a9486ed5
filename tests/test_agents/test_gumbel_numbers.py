"""Gumbel search against cases worked out by hand from Danihelka et al. (2022)."""

import numpy as np
import pytest

from osotrio.agents.search.gumbel.search import Search, SearchSettings
from osotrio.agents.search.gumbel.selection import inner_edge
from osotrio.agents.search.gumbel.tree import completed_q_logits
from osotrio.envs import make_game


def searched(spec, settings, priors, root_value, first_move_values, noise=0):
    """A search in which a position is worth to seat 0 whatever its first move is."""
    game = make_game(spec)
    search = Search(game, settings, 1)
    forest = search.forest

    def evaluate(states):
        leaf = node = forest.leaves[0]
        while forest.nodes["parent"][node] > 0:
            node = forest.nodes["parent"][node]
        edge = (forest.edges[0]["child"] == node).argmax()
        value = first_move_values[edge] if node else root_value
        sign = -1 if forest.states[leaf, 0] else 1
        return np.log(np.float32([priors])), sign * np.float32([[value, -value]])

    return search.run(game.new_state().array[None], evaluate, noise), forest


@pytest.fixture(scope="module")
def two_simulations():
    """Moves 0 and 1 get a visit each, and 25 others none."""
    settings = SearchSettings(2, considered=2, value_scale=0.2)
    return searched("otrio", settings, [0.5, 0.25] + [0.01] * 25, 0.1, [-0.1, 0.4])


def test_completed_q_values(two_simulations):
    # The mixed value is (0.1 + 2 * (0.5 * -0.1 + 0.25 * 0.4) / 0.75) / 3 = 0.07778,
    # and sigma multiplies by (50 + 1) * 0.2 = 10.2.
    _, forest = two_simulations
    logits, nodes = np.zeros(27), forest.nodes.view(np.recarray)
    completed_q_logits(nodes, forest.edges[0].view(np.recarray), nodes[0], 0.2, logits)
    assert logits == pytest.approx([-1.81333, 3.28667] + [0] * 25, abs=1e-4)


def test_the_policy_target_the_move_and_the_value(two_simulations):
    # 0.5 * exp(-1.81333) + 0.25 * exp(3.28667) + 25 * 0.01 = 0.08156 + 6.68838 + 0.25 = 7.01994
    result, _ = two_simulations
    assert result.policies[0] == pytest.approx([0.011618, 0.952769] + [0.0014245] * 25, rel=1e-3)
    assert result.actions[0] == 1
    assert result.values[0] == pytest.approx([0.4 / 3, -0.4 / 3])


def test_below_the_root_the_visits_follow_the_improved_policy(two_simulations):
    # With a scale of 0 the policy is the prior. Less the shares of 3 visits: 0.17, -0.08, 0.01.
    _, forest = two_simulations
    nodes, edges = forest.nodes.view(np.recarray), forest.edges[0].view(np.recarray)
    assert [inner_edge(nodes, edges, 0, scale, np.zeros(27)) for scale in (0.0, 0.2)] == [0, 1]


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
    settings, noise = SearchSettings(simulations, considered=len(values)), -np.arange(128) / 1000
    result, forest = searched("oso", settings, [1 / 128] * 128, 0.0, values, noise)
    children = forest.edges[0]["child"]
    assert forest.nodes["visits"][children[: len(values)]].tolist() == visits
    assert (children[len(values) :] == -1).all()
    assert result.actions[0] == np.argmax(values)
