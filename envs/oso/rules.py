"""The rules of OSO. Actions are the letters, then with manual claims the circles, then pass."""

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.core.header import FORFEITED, MOVER, PLACED, POINTS, finish, lead, outcome
from osotrio.envs.core.kernels import pick_from_mask
from osotrio.envs.core.masks import nth_legal
from osotrio.envs.oso.board import (
    CIRCLING,
    CLOSED,
    EMPTY,
    FRESH,
    LETTERS,
    OPEN,
    OPEN_WORDS,
    SQUARES,
    OsoRules,
    first_mark,
    letters_short,
    middle_of,
    num_cells,
    num_empty,
    num_marks,
    num_places,
    stride,
    tally_words,
    words_in,
)
from osotrio.util import Array

NUM_PLAYERS = 2


@inlined
def first_circle(rules: OsoRules) -> int:
    return LETTERS * num_cells(rules)


@inlined
def pass_action(rules: OsoRules) -> int:
    return first_circle(rules) + num_marks(rules)


@kernel
def start(rules: OsoRules, state: Array, first_player: int) -> None:
    state[:] = 0
    state[SQUARES : first_mark(rules)] = EMPTY
    state[MOVER] = first_player


@inlined
def is_legal(rules: OsoRules, state: Array, action: int) -> bool:
    if action < first_circle(rules):
        return bool(not state[CIRCLING] and state[SQUARES + _square(rules, action)] == EMPTY)
    if action < pass_action(rules):
        return bool(state[first_mark(rules) + action - first_circle(rules)] != CLOSED)
    return bool(state[CIRCLING])


@inlined
def fill_mask(rules: OsoRules, state: Array, mask: Array) -> None:
    cells, writing = num_cells(rules), not state[CIRCLING]
    squares = state[SQUARES:]
    for_s = mask[cells:]
    for cell in range(cells):  # As one loop, whose two stores lie close, it is not vectorized.
        mask[cell] = (squares[cell] == EMPTY) & writing
    for cell in range(cells):
        for_s[cell] = (squares[cell] == EMPTY) & writing
    if rules.manual:
        for word in range(num_marks(rules)):
            mask[first_circle(rules) + word] = state[first_mark(rules) + word] != CLOSED
        mask[pass_action(rules)] = not writing


@inlined
def random_action(rules: OsoRules, state: Array, sample: float, mask: Array) -> int:
    """With only letters to choose from, half of the mask is enough, and its count is known."""
    if rules.manual:
        return pick_from_mask(rules, state, sample, mask)
    cells, empty, squares = num_cells(rules), num_empty(rules, state), state[SQUARES:]
    for cell in range(cells):
        mask[cell] = squares[cell] == EMPTY
    to_skip = int(sample * (LETTERS * empty))
    letter = int(to_skip >= empty)
    return letter * cells + nth_legal(mask[:cells], to_skip - letter * empty)


@inlined
def play(rules: OsoRules, state: Array, action: int) -> None:
    if action < first_circle(rules):
        _write(rules, state, _square(rules, action), int(action >= num_cells(rules)))
    elif action < pass_action(rules):
        _circle(rules, state, action - first_circle(rules))
    else:
        _stop_circling(rules, state)
        _end_turn(rules, state)


@inlined
def payoff(rules: OsoRules, state: Array, seat: int) -> float:
    result = outcome(state, seat, NUM_PLAYERS)
    if not rules.pays_points:
        return result
    return result * num_places(rules) if state[FORFEITED] else float(lead(state, seat))


@inlined
def _square(rules: OsoRules, action: int) -> int:
    return action - num_cells(rules) * (action >= num_cells(rules))


@inlined
def _write(rules: OsoRules, state: Array, cell: int, letter: int) -> None:
    state[SQUARES + cell] = letter
    state[PLACED] += 1
    completed = words_in(tally_words(rules, state, cell), letter, 0)
    if not completed:
        _end_turn(rules, state)
    elif rules.manual:
        _mark_fresh(rules, state, cell)
        state[OPEN_WORDS] += completed
        state[CIRCLING] = 1
    else:
        state[POINTS + state[MOVER]] += completed
        if rules.first_word_wins or _is_full(rules, state):
            _finish_on_points(state)


@kernel
def _mark_fresh(rules: OsoRules, state: Array, cell: int) -> None:
    row, col = divmod(cell, rules.cols)
    for direction in range(rules.directions):
        for offset in range(-1, 2):
            middle = middle_of(rules, row, col, direction, offset)
            if letters_short(state, middle, stride(rules, direction)) == 0:
                state[first_mark(rules) + direction * num_cells(rules) + middle] = FRESH


@kernel
def _circle(rules: OsoRules, state: Array, word: int) -> None:
    was_fresh = state[first_mark(rules) + word] == FRESH
    state[first_mark(rules) + word] = CLOSED
    state[OPEN_WORDS] -= 1
    state[POINTS + state[MOVER]] += 1
    if not _is_full(rules, state):
        if was_fresh:
            _stop_circling(rules, state)
    elif not state[OPEN_WORDS]:
        _stop_circling(rules, state)
        _finish_on_points(state)


@kernel
def _stop_circling(rules: OsoRules, state: Array) -> None:
    state[CIRCLING] = 0
    for index in range(first_mark(rules), len(state)):
        state[index] = min(state[index], OPEN)


@inlined
def _end_turn(rules: OsoRules, state: Array) -> None:
    if _is_full(rules, state):
        _finish_on_points(state)
    else:
        state[MOVER] = 1 - state[MOVER]


@inlined
def _is_full(rules: OsoRules, state: Array) -> bool:
    return bool(state[PLACED] == num_cells(rules))


@kernel
def _finish_on_points(state: Array) -> None:
    margin = state[POINTS] - state[POINTS + 1]
    finish(state, int(margin > 0) | int(margin < 0) << 1)
