"""A third game, which the package has never heard of."""

import dataclasses
from typing import NamedTuple

import numpy as np

from osotrio.envs import Game, IllegalMoveError
from osotrio.envs.compiler import kernel
from osotrio.envs.core.header import HEADER_SIZE, MOVER, PLACED, finish, outcome
from osotrio.envs.core.kernels import Kernels
from osotrio.envs.core.registry import register_game

MARKS = HEADER_SIZE  # Nine bits a seat.
LINES = np.array([0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124])


class TicTacToeRules(NamedTuple):
    cells: int


@dataclasses.dataclass(frozen=True)
class NoOptions:
    pass


@kernel
def has_line(marks):
    found = False
    for line in LINES:
        found |= marks & line == line
    return found


@kernel
def start(rules, state, first_player):
    state[:] = 0
    state[MOVER] = first_player


@kernel
def is_legal(rules, state, action):
    return not (state[MARKS] | state[MARKS + 1]) >> action & 1


@kernel
def fill_mask(rules, state, mask):
    for cell in range(rules.cells):
        mask[cell] = is_legal(rules, state, cell)


@kernel
def play(rules, state, action):
    state[MARKS + state[MOVER]] |= 1 << action
    state[PLACED] += 1
    if has_line(state[MARKS + state[MOVER]]):
        finish(state, 1 << state[MOVER])
    elif state[PLACED] == rules.cells:
        finish(state, 0)
    else:
        state[MOVER] = 1 - state[MOVER]


@kernel
def payoff(rules, state, seat):
    return outcome(state, seat, 2)


@kernel
def write_marks(rules, state, seat, planes, first):
    for cell in range(rules.cells):
        here = cell * len(planes) // rules.cells + first
        planes[here] = state[MARKS + seat] >> cell & 1
        planes[here + 1] = state[MARKS + 1 - seat] >> cell & 1
        planes[here + 2] = is_legal(rules, state, cell)


@kernel
def observe(rules, state, seat, planes):
    write_marks(rules, state, seat, planes, 0)


@kernel
def encode(rules, state, seat, planes, scratch):
    write_marks(rules, state, seat, planes, len(planes) // rules.cells - 3)


@kernel
def rank(rules, state, ranks):
    for cell in range(rules.cells):
        ranks[cell] = has_line(state[MARKS + state[MOVER]] | 1 << cell)


@kernel
def estimate(rules, state, seat):
    return 0


class TicTacToe(Game):
    name = "tictactoe"
    options_class = NoOptions
    search_depth = 9
    kernels = Kernels(start, is_legal, fill_mask, play, payoff, observe, encode, rank, estimate)

    def __init__(self, options):
        super().__init__(
            options,
            TicTacToeRules(cells=9),
            sides=(0, 1),
            grid=(3, 3),
            num_actions=9,
            state_size=MARKS + 2,
            max_moves=9,
            observation_bounds=[(0, 1)] * 3,
            encoding_bounds=[(0, 1)] * 3,
        )

    def _parse(self, text):
        if text not in list("123456789"):
            raise IllegalMoveError("write a cell from 1 to 9")
        return int(text) - 1

    def _format(self, action):
        return str(action + 1)

    def why_illegal(self, state, action):
        return "the cell is taken"

    def render_text(self, state):
        return f"X {state[MARKS]:09b}\nO {state[MARKS + 1]:09b}"


register_game(TicTacToe)
