"""Late positions, and what plain exhaustive search makes of them."""

import random

import numpy as np

from osotrio.agents import make_agent
from osotrio.envs import make_game
from osotrio.envs.core.game import after
from osotrio.envs.core.header import PLACED

_KNOWN = {}


def best_returns(state):
    """Every line of play, with no cut and no reduction. A mover's equal choices are averaged."""
    key = state.game.spec, state.array.tobytes()
    if key not in _KNOWN:
        if state.is_over:
            return np.array(state.returns())
        endings = np.array([best_returns(after(state, action)) for action in state.legal_actions()])
        own = endings[:, state.current_player]
        _KNOWN[key] = endings[np.isclose(own, own.max())].mean(axis=0)
    return _KNOWN[key]


def late_position(spec, seed, places_left):
    """Reached by moves that do not end the game, so that threats and open words pile up."""
    game, rng = make_game(spec), random.Random(seed)
    careful = make_agent("greedy", game, seed)
    while True:
        state = game.new_state(rng.randrange(game.num_players))
        while state.array[PLACED] < game.max_moves - places_left:
            choices = [move for move in state.legal_actions() if not after(state, move).is_over]
            if not choices:
                break
            favourite = careful.act(state)
            state.apply(favourite if seed % 2 and favourite in choices else rng.choice(choices))
        else:
            return state
