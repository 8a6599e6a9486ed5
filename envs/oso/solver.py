"""Exact search for OSO with automatic claims.

The search forgets the letters. Its bitboards hold the words that can still be completed, by how
many letters they lack, and the empty squares in them. Three facts shrink a position, and in each
the player who is content answers a move in the removed squares with another there:

- An empty square in no word is a pass, and two passes cancel. Only their parity is kept.
- A word with two empty squares that are in no other word is as good as gone, with both squares:
  a letter in one is answered by spoiling the word in the other.
- That can leave other words with such squares, so the step repeats.

Other regions are not valued apart and added up, which extra turns make unsound.
"""

from typing import Any

import numpy as np

from osotrio.envs.compiler import inlined, kernel, long_entry_point
from osotrio.envs.compiler.bits import count_bits, lowest_bit
from osotrio.envs.core.header import MOVER, lead
from osotrio.envs.core.streams import mix
from osotrio.envs.core.symmetry import grid_motions
from osotrio.envs.core.transposition import (
    NO,
    NODE_LIMIT,
    NODES,
    TOO_LARGE,
    UNKNOWN,
    YES,
    TranspositionTable,
    bucket_of,
    pop_best,
    probe,
    store,
)
from osotrio.envs.oso import board
from osotrio.envs.oso.board import EMPTY, LETTERS, SQUARES, OsoRules
from osotrio.util import Array

_MOST = 63  # Words or squares in play: one bit each.
LIMIT_IN_WORDS = f"the limit is {_MOST} words that can still be completed, on {_MOST} empty squares"
_MOST_SYMMETRIC_CELLS = 36  # On a larger grid, a position never meets its mirror image.

# The stack begins with the facts of one search, in which words and squares are numbered afresh.
_FIRST_WORD_WINS = 0
_LANES = 1  # Hashes of a position: two for each symmetry.
_SQUARES_OF = 2  # One set a word.
_NEEDING = _SQUARES_OF + _MOST  # One set of words for each square and letter.
_CELL_OF = _NEEDING + LETTERS * _MOST  # Each square's place on the grid.
_MOST_LANES = 16
_HASHES = _CELL_OF + _MOST
_WORD_KEYS = _HASHES + _MOST_LANES
_SQUARE_KEYS = _WORD_KEYS + _MOST * _MOST_LANES
_FIRST_FRAME = _SQUARE_KEYS + _MOST * _MOST_LANES

# Frames follow. Their first three fields are the words that lack one, two and three letters.
_LACK_ONE, _LACK_TWO, _LACK_THREE, _EMPTY, _PASSES, _MOVES = range(6)
_FRAME = _MOVES + LETTERS * _MOST + 1

# After the frames come each cell's keys, then each word's three cells and its keys.
_GRID = _FIRST_FRAME + 2 * (_MOST + 1) * _FRAME
_LISTED_WORD = board.WORD_LENGTH + _MOST_LANES

_MOVE_BITS = 7  # A listed move is its priority, then `square * 2 + letter`.
_PASS = LETTERS * _MOST


def new_solver_stack(rules: OsoRules) -> Array:
    """The stack, followed by the grid's Zobrist keys under each symmetry."""
    cells, words = board.num_cells(rules), [word.cells for word in board.list_words(rules)]
    numbers = {frozenset(word): number for number, word in enumerate(words)}
    motions = [motion.cells() for motion in grid_motions(rules.rows, rules.cols)]
    motions = motions if cells <= _MOST_SYMMETRIC_CELLS else motions[:1]
    images = np.resize(motions, (_MOST_LANES // 2, cells)).T
    word_images = [
        [numbers[frozenset(moved)] for moved in images[list(word)].T.tolist()] for word in words
    ]
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, (len(words) + cells, 2))
    listed_words = np.hstack([words, keys[word_images].reshape(len(words), _MOST_LANES)])
    stack = np.zeros(_GRID, np.int64)
    stack[_LANES] = 2 * len(motions)
    return np.concatenate([stack, keys[len(words) + images].ravel(), listed_words.ravel()])


@kernel
def prove(rules: OsoRules, state: Array, margin: int, table: TranspositionTable) -> int:
    entries, counters, stack = table
    if not _fill_root(rules, state, stack):
        return TOO_LARGE
    gain = margin - lead(state, state[MOVER])
    at: Any = np.int64(_FIRST_FRAME)  # A constant would get its own compiled copy of the search.
    return _null_window_search(entries, counters, stack, at, gain)


@kernel
def _fill_root(rules: OsoRules, state: Array, stack: Array) -> bool:
    """Fill in the facts and the first frame. False if too many words or squares are in play."""
    frame, num_words, num_squares = stack[_FIRST_FRAME:], 0, 0
    stack[_SQUARES_OF:_CELL_OF] = 0
    frame[:_MOVES] = 0
    stack[_FIRST_WORD_WINS] = rules.first_word_wins
    for start in range(_GRID + board.num_cells(rules) * _MOST_LANES, len(stack), _LISTED_WORD):
        word = stack[start:]
        lacking = board.letters_short(state, word[1], word[2] - word[1])
        if lacking in (0, board.SPOILED):
            continue
        if num_words == _MOST:
            return False
        frame[lacking - 1] |= 1 << num_words
        _copy_keys(word[board.WORD_LENGTH :], stack[_WORD_KEYS + num_words * _MOST_LANES :])
        for place in range(board.WORD_LENGTH):
            cell, square = word[place], 0
            if state[SQUARES + cell] != EMPTY:
                continue
            while square < num_squares and stack[_CELL_OF + square] != cell:
                square += 1
            if square == _MOST:
                return False
            num_squares = max(num_squares, square + 1)
            stack[_CELL_OF + square] = cell
            _copy_keys(
                stack[_GRID + cell * _MOST_LANES :], stack[_SQUARE_KEYS + square * _MOST_LANES :]
            )
            stack[_SQUARES_OF + num_words] |= 1 << square
            stack[_NEEDING + LETTERS * square + board.letter_for(place - 1)] |= 1 << num_words
            frame[_EMPTY] |= 1 << square
        num_words += 1
    frame[_PASSES] = board.num_empty(rules, state) - num_squares & 1
    return True


@inlined
def _copy_keys(keys: Array, target: Array) -> None:
    for lane in range(_MOST_LANES):
        target[lane] = keys[lane]


@long_entry_point
def _null_window_search(entries: Array, counters: Array, stack: Array, at: int, goal: int) -> int:
    """Whether the mover gains at least `goal` points more than the other from here on."""
    frame = stack[at:]
    if stack[_FIRST_WORD_WINS] and frame[_LACK_ONE]:
        return YES
    most = count_bits(_simplify(stack, frame))
    if goal > most or goal <= -most:
        return int(goal <= -most)
    began = counters[NODES]
    if began >= counters[NODE_LIMIT]:
        return UNKNOWN
    counters[NODES] += 1

    key, check = _hashes(stack, frame)
    bucket = bucket_of(entries, key)
    known = probe(entries, bucket, check, goal)
    if known != UNKNOWN:
        return known
    result = NO
    for left in range(_list_moves(stack, frame), 0, -1):
        points = _play(stack, frame, pop_best(frame, _MOVES, left) & (1 << _MOVE_BITS) - 1)
        answer = _null_window_search(
            entries, counters, stack, at + _FRAME, goal - points if points else 1 - goal
        )
        if answer == UNKNOWN:
            return UNKNOWN
        if answer == (YES if points else NO):
            result = YES
            break
    store(entries, bucket, check, goal, result, counters[NODES] - began)
    return result


@inlined
def _simplify(stack: Array, frame: Array) -> int:
    """Drop what cannot matter, and return the words that are left."""
    words, empty = frame[_LACK_ONE] | frame[_LACK_TWO] | frame[_LACK_THREE], frame[_EMPTY]
    while True:
        used = shared = 0
        rest = words
        while rest:
            squares = stack[np.uint64(_SQUARES_OF + lowest_bit(rest))] & empty
            shared |= used & squares
            used |= squares
            rest &= rest - 1
        private, before = used & ~shared, words
        rest = words & ~frame[_LACK_ONE] if private & private - 1 else 0
        while rest:
            own = stack[np.uint64(_SQUARES_OF + lowest_bit(rest))] & private
            words ^= (rest & -rest) * (own & own - 1 != 0)
            rest &= rest - 1
        if words == before:
            break
    frame[_LACK_TWO] &= words
    frame[_LACK_THREE] &= words
    frame[_EMPTY] = used
    frame[_PASSES] ^= count_bits(empty ^ used) & 1
    return int(words)


@inlined
def _list_moves(stack: Array, frame: Array) -> int:
    """List the moves by priority: points, then safe letters, then those that settle most."""
    count, squares = 0, frame[_EMPTY]
    one, two, three = frame[_LACK_ONE], frame[_LACK_TWO], frame[_LACK_THREE]
    while squares:
        square = lowest_bit(squares)
        squares &= squares - 1
        for move in (LETTERS * square, LETTERS * square + 1):
            fitted = stack[np.uint64(_NEEDING + move)]
            spoiled = stack[np.uint64(_NEEDING + (move ^ 1))]
            points, left_open = count_bits(fitted & one), count_bits(fitted & two | one & ~spoiled)
            priority = 1024 * points if points else -64 * left_open
            priority += 2 * count_bits(spoiled & (two | three)) + count_bits(fitted & three)
            frame[_MOVES + count] = priority << _MOVE_BITS | move
            count += 1
    frame[_MOVES + count] = -64 * count_bits(one) << _MOVE_BITS | _PASS
    return int(count + frame[_PASSES])


@inlined
def _play(stack: Array, frame: Array, move: int) -> int:
    """Fill the next frame, and return the points scored."""
    child = frame[_FRAME:]
    fitted = spoiled = square = 0
    if move != _PASS:
        fitted, spoiled = stack[_NEEDING + move], stack[_NEEDING + (move ^ 1)]
        square = 1 << (move >> 1)
    untouched = ~(fitted | spoiled)
    child[_LACK_ONE] = frame[_LACK_ONE] & untouched | frame[_LACK_TWO] & fitted
    child[_LACK_TWO] = frame[_LACK_TWO] & untouched | frame[_LACK_THREE] & fitted
    child[_LACK_THREE] = frame[_LACK_THREE] & untouched
    child[_EMPTY] = frame[_EMPTY] & ~square
    child[_PASSES] = frame[_PASSES] - (move == _PASS)
    return count_bits(frame[_LACK_ONE] & fitted)


@inlined
def _hashes(stack: Array, frame: Array) -> tuple[int, int]:
    """Two Zobrist hashes of the position: the pair that is least over the symmetries."""
    hashes = stack[_HASHES : _HASHES + stack[_LANES]]
    hashes[:] = 0
    _add_keys(stack, _WORD_KEYS, frame[_LACK_ONE] | frame[_LACK_TWO] | frame[_LACK_THREE])
    _add_keys(stack, _SQUARE_KEYS, frame[_EMPTY])
    least = 0
    for lane in range(2, len(hashes), 2):
        least = lane if hashes[lane] < hashes[least] else least
    return mix(hashes[least], frame[_PASSES]), hashes[least + 1] + frame[_PASSES]


@inlined
def _add_keys(stack: Array, first: int, members: int) -> None:
    while members:
        keys = first + lowest_bit(members) * _MOST_LANES
        members &= members - 1
        stack[_HASHES] += stack[np.uint64(keys)]
        stack[_HASHES + 1] += stack[np.uint64(keys + 1)]
        if stack[_LANES] > 2:
            for lane in range(2, _MOST_LANES):
                stack[_HASHES + lane] += stack[np.uint64(keys + lane)]
