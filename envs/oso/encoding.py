"""The planes that networks read in OSO: what each letter scores, gives away and does to parity.

A letter is *safe* if it neither scores nor leaves a word one letter short. A square is safe if
either letter is. Whoever runs out of safe squares must give words away.
"""

import numpy as np

from osotrio.envs.compiler import inlined, kernel
from osotrio.envs.compiler.bits import count_bits, load_word, store_bytes
from osotrio.envs.core.header import lead
from osotrio.envs.oso.board import EDGE, EMPTY, LETTERS, SQUARES, OsoRules, num_cells
from osotrio.envs.oso.observation import num_claim_planes, write_claims
from osotrio.envs.oso.windows import (
    BOTH_DANGERS_AT,
    COUNTS,
    DANGERS_AT,
    FLAGS,
    GAPS,
    GIFTS_AT,
    LINE_LENGTH,
    SAFE_AFTER,
    WINDOW,
)
from osotrio.util import Array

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

# The scratch array has a bitboard for each row, column and diagonal, then the squares' FLAGS along
# the same lines, the moves of one chain, the COUNTS by spot, and lists of squares and of moves.
_LINES_PER_DIRECTION = 52
_FLAGS = 4 * _LINES_PER_DIRECTION
_TRAIL = _FLAGS + _FLAGS * LINE_LENGTH // 8 + 1
_COUNTED = _TRAIL + _CAP
_EMPTIES = _COUNTED + LINE_LENGTH * LINE_LENGTH


def bounds(rules: OsoRules) -> list[tuple[int, int]]:
    return [(-2 * _CAP, 2 * _CAP)] * _BASIC_PLANES + [(0, 1)] * num_claim_planes(rules)


def scratch_size(rules: OsoRules) -> int:
    return _EMPTIES + (1 + LETTERS) * num_cells(rules)


@kernel
def encode(rules: OsoRules, state: Array, seat: int, planes: Array, scratch: Array) -> None:
    """Squares are listed before they are worked on, which spares the processor wrong guesses."""
    cells, cols = num_cells(rules), rules.cols
    depth = len(planes) // cells
    first = depth - _BASIC_PLANES - num_claim_planes(rules)
    gifts = _EMPTIES + cells

    num_empty = 0
    for line in range(rules.directions * _LINES_PER_DIRECTION):
        scratch[line] = -1  # All edge.
    for row in range(rules.rows):
        for col in range(cols):
            square = state[np.uint64(SQUARES + row * cols + col)]
            _toggle(rules, scratch, row, col, square ^ EDGE)
            scratch[np.uint64(_EMPTIES + num_empty)] = row * LINE_LENGTH + col
            num_empty += square == EMPTY

    num_gifts = safe_squares = any_counts = 0
    for index in range(num_empty):
        spot = scratch[np.uint64(_EMPTIES + index)]
        scratch[np.uint64(_COUNTED + spot)] = counts = _count_words(rules, scratch, spot)
        any_counts |= counts
        flags = FLAGS[counts >> BOTH_DANGERS_AT & 0xFF]
        safe_squares += flags & 0b11 != 0
        for direction in range(4):
            if direction < 2 or rules.directions > 2:  # Written so, these loops unroll.
                line, place = _locate(rules, spot >> 5, spot & 31, direction)
                store_bytes(scratch, 8 * _FLAGS + line * LINE_LENGTH + place + 2, flags, 1)
        for letter in range(LETTERS):
            scratch[np.uint64(gifts + num_gifts)] = spot * LETTERS + letter
            num_gifts += counts >> GIFTS_AT + 8 * letter & 0xFF != 0

    last = _BASIC_PLANES - 8
    everywhere = (
        (0xFF if safe_squares & 1 else 1) << 8 * (_SAFE_PARITY - last)
        | max(_CAP - safe_squares, 0) << 8 * (_FEW_SAFE - last)
        | (0xFF if num_empty & 1 else 1) << 8 * (_EMPTY_PARITY - last)
        | int(any_counts & 0xFFFF != 0) << 8 * (_POINTS_AT_HAND - last)
        | min(max(lead(state, seat), -_CAP), _CAP) << 8 * (_LEAD - last)
    )
    for cell in range(cells):
        here = cell * depth + first
        store_bytes(planes, here, 1 << 8 * state[np.uint64(SQUARES + cell)], 8)
        store_bytes(planes, here + 8, 0, 8)
        store_bytes(planes, here + last, everywhere, 8)
    for index in range(num_empty):
        spot = scratch[np.uint64(_EMPTIES + index)]
        counts = scratch[np.uint64(_COUNTED + spot)]
        here = ((spot >> 5) * cols + (spot & 31)) * depth + first
        store_bytes(planes, here + _POINTS, counts, _CHAIN - _POINTS)
        safety = _safety(rules, scratch, spot, counts, safe_squares)
        store_bytes(planes, here + _SAFE - 1, safety << 8, 8)

    # A gift and the reply to it share one word. If neither leaves another short, that is the chain.
    num_long = 0
    for index in range(num_gifts):
        move = scratch[np.uint64(gifts + index)]
        reply = (move & ~1) + _gap_beside(rules, scratch, move >> 1, move & 1 ^ EMPTY)
        given = scratch[np.uint64(_COUNTED + (move >> 1))] >> 8 * (move & 1)
        taken = scratch[np.uint64(_COUNTED + (reply >> 1))] >> 8 * (reply & 1)
        here = ((move >> 6) * cols + (move >> 1 & 31)) * depth + first
        planes[np.uint64(here + _CHAIN + (move & 1))] = (taken & 0xFF) + 1
        scratch[np.uint64(gifts + num_long)] = move
        num_long += given + taken >> GIFTS_AT & 0xFF > 2
    for index in range(num_long):
        move = scratch[np.uint64(gifts + index)]
        here = ((move >> 6) * cols + (move >> 1 & 31)) * depth + first
        planes[np.uint64(here + _CHAIN + (move & 1))] = _chain_after(rules, scratch, move)
    if rules.manual:
        write_claims(rules, state, planes, first + _BASIC_PLANES)


@inlined
def _locate(rules: OsoRules, row: int, col: int, direction: int) -> tuple[int, int]:
    """The line through a square, and the square's place on it."""
    if direction == 0:
        return row, col
    line = col if direction == 1 else col + row if direction == 3 else col + rules.rows - 1 - row
    return direction * _LINES_PER_DIRECTION + line, row


@inlined
def _toggle(rules: OsoRules, lines: Array, row: int, col: int, bits: int) -> None:
    """Flip these bits of a square, in each line through it. Two edges come before a line."""
    for direction in range(4):
        if direction < 2 or rules.directions > 2:
            line, place = _locate(rules, row, col, direction)
            lines[np.uint64(line)] ^= bits << 4 << 2 * place


@inlined
def _window(rules: OsoRules, lines: Array, spot: int, direction: int) -> int:
    line, place = _locate(rules, spot >> 5, spot & 31, direction)
    return int(lines[np.uint64(line)] >> 2 * place & WINDOW)


@inlined
def _count_words(rules: OsoRules, lines: Array, spot: int) -> int:
    counts = 0
    for direction in range(4):
        if direction < 2 or rules.directions > 2:
            counts += COUNTS[_window(rules, lines, spot, direction)]
    return counts


@inlined
def _gap_beside(rules: OsoRules, lines: Array, spot: int, bits: int) -> int:
    """The first of its GAPS, were these bits of the square flipped."""
    gap = 0
    for direction in range(3, -1, -1):
        if direction < 2 or rules.directions > 2:
            window = _window(rules, lines, spot, direction) ^ bits << 4
            gap = int(GAPS[direction, np.uint64(window)]) or gap
    return gap


@inlined
def _safety(rules: OsoRules, scratch: Array, spot: int, counts: int, safe_squares: int) -> int:
    """An empty square's planes from _SAFE to _DEAD. The two letters' bytes are worked on together.

    Only empty squares have flags. Whatever lies at the others counts the same before and after.
    """
    before = after = 0
    for direction in range(4):
        if direction < 2 or rules.directions > 2:
            line, place = _locate(rules, spot >> 5, spot & 31, direction)
            flags = load_word(scratch, 8 * _FLAGS + line * LINE_LENGTH + place)
            kept = flags & SAFE_AFTER[_window(rules, scratch, spot, direction)]
            kept |= kept >> 2
            before |= ((flags | flags >> 1) & 0x1111111111) << direction
            after |= ((kept | kept >> 1) & 0x1111111111) << direction
    by_o = count_bits(before & 0x0F0F0F0F0F) - count_bits(after & 0x0F0F0F0F0F)
    spoiled = by_o & 0xFF | (count_bits(before) - count_bits(after) - by_o & 0xFF) << 8
    parities = (spoiled ^ (safe_squares - 1 & 1) * 0x0101) & 0x0101
    is_safe = 0x8080 - (counts >> DANGERS_AT & 0xFFFF) >> 7 & 0x0101
    return (
        is_safe
        | ((parities * 0xFE | 0x0101) & is_safe * 0xFF) << 8 * (_SAFE_PARITY_AFTER - _SAFE)
        | (spoiled & is_safe * 0xFF) << 8 * (_SAFE_SPOILED - _SAFE)
        | int(counts == 0) << 8 * (_DEAD - _SAFE)
    )


@inlined
def _chain_after(rules: OsoRules, scratch: Array, move: int) -> int:
    """The points for completing every word that a move leads to, each as it is found.

    A move is a spot times two, plus its letter. Each is tried out on the lines, and taken back.
    """
    written = searched = points = 0
    unfinished = 1  # Words that lack one letter, at most: a later letter may spoil some.
    while True:
        counts = _count_words(rules, scratch, move >> 1) >> 8 * (move & 1)
        points += counts & 0xFF if written else 0
        unfinished += (counts >> GIFTS_AT & 0xFF) - 1
        if unfinished == 0 or points >= _CAP:
            break
        _toggle(rules, scratch, move >> 6, move >> 1 & 31, move & 1 ^ EMPTY)
        scratch[np.uint64(_TRAIL + written)] = move
        written += 1
        gap = 0
        while searched < written:
            spot = scratch[np.uint64(_TRAIL + searched)] >> 1
            gap = _gap_beside(rules, scratch, spot, 0)
            if gap:
                move = spot * LETTERS + gap
                break
            searched += 1
        if gap == 0:
            break
    for index in range(written):
        move = scratch[np.uint64(_TRAIL + index)]
        _toggle(rules, scratch, move >> 6, move >> 1 & 31, move & 1 ^ EMPTY)
    return min(points, _CAP)
