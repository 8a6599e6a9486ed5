"""Where self-play's games begin: after some of greedy's moves, which are no targets.

Greedy ranks many moves alike. Picking among them at random gives positions that are varied, but
unlike those of a player with a plan. So a seat may pick by the network's policy, or by copying.
"""

import functools

import numpy as np

from osotrio.agents.networks.model import masked_softmax
from osotrio.agents.players.noise import sample_actions
from osotrio.agents.search.greedy import move_ranks
from osotrio.agents.search.guided.search import Evaluator, Search
from osotrio.agents.search.openings import play_greedy_openings
from osotrio.envs import Game, State
from osotrio.envs.core.game import after
from osotrio.envs.core.header import MOVER
from osotrio.envs.core.observer import action_masks, mover_planes
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.util import Array


def play_openings(
    states: Array, settings: AlphaZeroSettings, search: Search, evaluate: Evaluator | None = None
) -> Array:
    """Advance new games, but never to their end. Without an evaluator no seat has a plan.

    It takes the search's generator, and adds to its count of evaluations.
    """
    game, rng, count = search.game, search.rng, len(states)
    samples = rng.integers(settings.greedy_opening + 1, size=(settings.opening_samples, count))
    lengths, is_endgame = samples.max(axis=0), rng.random(count) < settings.endgame_share
    lengths[is_endgame] = max(game.max_moves - settings.solver_empties, 0)
    if evaluate and (settings.network_opening or settings.symmetric_opening):
        _play_plans(states, lengths * ~is_endgame, settings, search, evaluate)
        lengths *= is_endgame
    play_greedy_openings(game, states, lengths, rng)
    return states


@functools.lru_cache(8)
def mirror_images(game: Game) -> Array:
    """Each action's image, under each symmetry that pairs actions off."""
    actions = np.arange(game.num_actions)
    images = np.stack([each.policy(actions) for each in game.symmetries()])[1:]
    return np.asarray(images[(np.take_along_axis(images, images, 1) == actions).all(axis=1)])


def _play_plans(
    states: Array, lengths: Array, settings: AlphaZeroSettings, search: Search, evaluate: Evaluator
) -> None:
    game, rng, count = search.game, search.rng, len(states)
    is_network = rng.random((count, game.num_players)) < settings.network_opening
    is_symmetric, actions = rng.random(count) < settings.symmetric_opening, np.zeros(count, int)
    images = rng.choice(mirror_images(game), count) if settings.symmetric_opening else None
    for move in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > move)
        masks = action_masks(game, states[rows])
        ranks = np.where(masks, move_ranks(game, states[rows]), -np.inf)
        is_best, logits = ranks == ranks.max(axis=1, keepdims=True), np.zeros(masks.shape)
        if (asks := is_network[rows, states[rows, MOVER]]).any():
            planes = mover_planes(game, states[rows[asks]], search.planes)
            logits[asks] = evaluate(planes, masks[asks])[0]
            search.evaluations += len(planes)
        picks = sample_actions(masked_softmax(logits, is_best), rng.random(len(rows)))
        if move % 2 and images is not None:
            copies = images[rows, actions[rows]]
            may_copy = is_symmetric[rows] & is_best[np.arange(len(rows)), copies]
            picks = np.where(may_copy, copies, picks)
        actions[rows] = picks
        for row, action in zip(rows.tolist(), picks.tolist(), strict=True):
            if (state := after(State(game, states[row]), action)).is_over:
                lengths[row] = 0
            else:
                states[row] = state.array
