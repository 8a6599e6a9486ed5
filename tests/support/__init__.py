"""Variants to test, and ways to reach positions."""

import itertools
import random
from pathlib import Path

from osotrio.envs import make_game

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"

OTRIO_VARIANTS = [
    f"otrio:{seats},ban_center={ban}"
    for seats in (
        "num_players=2",
        "num_players=3",
        "num_players=4",
        "colors_per_player=2",
        "num_players=4,teams=true",
    )
    for ban in ("false", "true")
]
OSO_VARIANTS = [
    f"oso:{grid},diagonals={diagonals},{mode}"
    for grid, diagonals, mode in itertools.product(
        ("rows=4,cols=4", "rows=3,cols=5", "rows=1,cols=7", "rows=5,cols=2"),
        ("false", "true"),
        (
            "claims=auto",
            "reward=points",
            "claims=manual",
            "claims=manual,reward=points",
            "first_word_wins=true",
        ),
    )
]
VARIANTS = OTRIO_VARIANTS + OSO_VARIANTS
SOME_VARIANTS = [
    "otrio",
    "otrio:num_players=3,ban_center=true",
    "otrio:num_players=4",
    "otrio:colors_per_player=2",
    "otrio:num_players=4,teams=true",
    "oso:rows=4,cols=4",
    "oso:rows=3,cols=5,diagonals=true,reward=points",
    "oso:rows=4,cols=4,diagonals=true,claims=manual",
    "oso:rows=1,cols=7,first_word_wins=true",
]


def position(spec, moves, first_player=0):
    """The state after moves separated by spaces, or by commas if there are any."""
    state = make_game(spec).new_state(first_player)
    for move in moves.split("," if "," in moves else None):
        state.apply(move)
    return state


def random_game(game, seed, first_player=0):
    """Every position of a random game but the last, each with the action played there."""
    rng, state = random.Random(seed), game.new_state(first_player)
    while not state.is_over:
        action = rng.choice(state.legal_actions())
        yield state.clone(), action
        state.apply(action)


def moves_chosen(agent, state, tries=150):
    return {state.game.format_move(agent.act(state)) for _ in range(tries)}


def positions_of(game, seed=0):
    return [state for state, _ in random_game(game, seed)]


def first_move(observation, mask):
    return mask.argmax()
