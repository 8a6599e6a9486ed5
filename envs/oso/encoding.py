"""The planes that networks read in OSO: what each letter scores, gives away and does to parity.

A letter is *safe* if it neither scores nor leaves a word one letter short. A square is safe if
either letter is. Whoever runs out of safe squares must give words away.
"""

from osotrio.envs.core.header import PLACED, lead
from osotrio.envs.oso.board import (
    EMPTY,
    LETTER_O,
    LETTER_S,
    LETTERS,
    SQUARES,
    WORD_LENGTH,
    OsoRules,
    letter_for,
    letters_short,
    middle_of,
    num_cells,
    stride,
    tally_words,
    words_in,
)
from osotrio.envs.oso.observation import num_claim_planes, write_claims
from osotrio.envs.util import Array, kernel

# The first three planes are numbered as the letters are: O, S, empty. Pairs follow, one a letter.
_POINTS = 3
_DANGERS = 5  # Words that need this letter and at most one more.
_CHAIN = 7  # Points in the chain that the letter opens, for whoever moves next.
_SAFE = 9
_SAFE_PARITY_AFTER = 11  # For a safe letter: +1 if it leaves an even number of safe squares, or -1.
_SAFE_SPOILED = 13  # For a safe letter: other safe squares that it spoils, less those it frees.
_DEAD = 15  # An empty square that can be part of no word.
# The rest are the same on every square.
_SAFE_PARITY = 16
_FEW_SAFE = 17  # Counts up as the last safe squares go.
_EMPTY_PARITY = 18
_POINTS_AT_HAND = 19
_LEAD = 20
_BASIC_PLANES = 21

_CAP = 8  # Counts stop here, so that one network scale suits every grid.
_NO_GAP = -1


def bounds(rules: OsoRules) -> list[tuple[int, int]]:
    return [(-2 * _CAP, 2 * _CAP)] * _BASIC_PLANES + [(0, 1)] * num_claim_planes(rules)


@kernel
def encode(rules: OsoRules, state: Array, seat: int, planes: Array, trail: Array) -> None:
    """Write the derived planes. It tries letters out on `state`, and takes each one back."""
    planes[:] = 0
    cells, depth = num_cells(rules), _BASIC_PLANES + num_claim_planes(rules)
    safe_squares = points_at_hand = 0
    for cell in range(cells):
        here = planes[cell * depth :]
        here[state[SQUARES + cell]] = 1
        if here[EMPTY]:
            _encode_square(rules, state, cell, here, trail)
            safe_squares += _is_safe(here)
            points_at_hand |= here[_POINTS + LETTER_O] + here[_POINTS + LETTER_S] > 0
    for cell in range(cells):
        here = planes[cell * depth :]
        for letter in range(LETTERS):
            if here[_SAFE + letter]:
                spoiled = _shift_dangers(rules, state, planes, cell, letter, 1)
                _shift_dangers(rules, state, planes, cell, letter, -1)
                here[_SAFE_SPOILED + letter] = spoiled
                here[_SAFE_PARITY_AFTER + letter] = _parity(safe_squares - 1 - spoiled)
        here[_SAFE_PARITY] = _parity(safe_squares)
        here[_FEW_SAFE] = max(_CAP - safe_squares, 0)
        here[_EMPTY_PARITY] = _parity(cells - state[PLACED])
        here[_POINTS_AT_HAND] = points_at_hand
        here[_LEAD] = min(max(lead(state, seat), -_CAP), _CAP)
    if rules.manual:
        write_claims(rules, state, planes, _BASIC_PLANES)


@kernel
def _parity(count: int) -> int:
    return -1 if count % 2 else 1


@kernel
def _is_safe(here: Array) -> int:
    return int(here[_DANGERS + LETTER_O] == 0 or here[_DANGERS + LETTER_S] == 0)


@kernel
def _encode_square(rules: OsoRules, state: Array, cell: int, here: Array, trail: Array) -> None:
    tally = tally_words(rules, state, cell)
    for letter in range(LETTERS):
        points, gifts = words_in(tally, letter, 0), words_in(tally, letter, 1)
        here[_POINTS + letter] = points
        here[_DANGERS + letter] = points + gifts
        here[_SAFE + letter] = points + gifts == 0
        if gifts:
            here[_CHAIN + letter] = _chain_after(rules, state, cell, letter, trail)
    here[_DEAD] = tally == 0


@kernel
def _chain_after(rules: OsoRules, state: Array, cell: int, letter: int, trail: Array) -> int:
    """The points for completing every word that this letter leads to, each as it is found."""
    state[SQUARES + cell] = letter
    trail[0] = cell
    written, searched, points = 1, 0, 0
    while searched < written and points < _CAP:
        gap, needed = _gap_beside(rules, state, trail[searched])
        if gap == _NO_GAP:
            searched += 1
        else:
            points += words_in(tally_words(rules, state, gap), needed, 0)
            state[SQUARES + gap] = needed
            trail[written] = gap
            written += 1
    for index in range(written):
        state[SQUARES + trail[index]] = EMPTY
    return min(points, _CAP)


@kernel
def _gap_beside(rules: OsoRules, state: Array, cell: int) -> tuple[int, int]:
    """The square and letter that complete some word through this square."""
    row, col = divmod(cell, rules.cols)
    for direction in range(rules.directions):
        step = stride(rules, direction)
        for offset in range(-1, 2):
            middle = middle_of(rules, row, col, direction, offset)
            if letters_short(state, middle, step) == 1:
                for other in range(-1, 2):
                    if state[SQUARES + middle + other * step] == EMPTY:
                        return middle + other * step, letter_for(other)
    return _NO_GAP, EMPTY


@kernel
def _shift_dangers(
    rules: OsoRules, state: Array, planes: Array, cell: int, letter: int, sign: int
) -> int:
    """Update the neighbours' dangers for a safe letter, and count the safe squares lost.

    A `sign` of -1 takes the update back.
    """
    depth = _BASIC_PLANES + num_claim_planes(rules)
    row, col = divmod(cell, rules.cols)
    lost = 0
    for direction in range(rules.directions):
        step = stride(rules, direction)
        for offset in range(-1, 2):
            middle = middle_of(rules, row, col, direction, offset)
            fits = letter_for(offset) == letter
            # The letter matters to an untouched word that it begins, or a begun one that it spoils.
            if letters_short(state, middle, step) != (WORD_LENGTH if fits else 2):
                continue
            for other in range(-1, 2):
                there = planes[(middle + other * step) * depth :]
                if other != offset and there[EMPTY]:
                    lost += _is_safe(there)
                    there[_DANGERS + letter_for(other)] += sign if fits else -sign
                    lost -= _is_safe(there)
    return lost
