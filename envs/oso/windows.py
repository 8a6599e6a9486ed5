"""Tables of what a square's neighbours mean, for the derived planes.

A *window* is a square with the two before it and the two after it along one direction, at two bits
each. It holds the three words through that square, so one lookup answers a question about them.
A *spot* is a square as `row * LINE_LENGTH + col`.
"""

import numpy as np

from osotrio.envs.oso.board import (
    COL_STEPS,
    EDGE,
    EMPTY,
    LETTERS,
    ROW_STEPS,
    WORD_LENGTH,
    letter_for,
)
from osotrio.util import Array

LINE_LENGTH = 32
WINDOW = (1 << 10) - 1

# Where each count stands in an entry of COUNTS. A pair has a byte for O, then one for S.
POINTS_AT = 0
DANGERS_AT = 16
GIFTS_AT = 32  # Words that the letter leaves one short.
BOTH_DANGERS_AT = 48  # In one byte, which is the index of FLAGS.
_LIVE_WORDS_AT = 56

_SQUARES = {offset: np.arange(WINDOW + 1) >> 2 * (offset + 2) & EDGE for offset in range(-2, 3)}


def _words() -> list[tuple[dict[int, int], Array]]:
    """A window's words, the one ahead first: each offset's letter, and how many letters it lacks.

    A spoiled word lacks none.
    """
    words = []
    for middle in (1, 0, -1):
        needs = {middle + place: letter_for(place) for place in (-1, 0, 1)}
        fits = [(_SQUARES[at] == letter) | (_SQUARES[at] == EMPTY) for at, letter in needs.items()]
        lacking = np.sum([_SQUARES[at] == EMPTY for at in needs], axis=0)
        words.append((needs, np.where(np.all(fits, axis=0), lacking, 0)))
    return words


def _counts() -> Array:
    counts = np.zeros(WINDOW + 1, np.int64)
    for needs, lacking in _words():
        letter = needs[0]
        danger = 1 << DANGERS_AT + 8 * letter | 1 << BOTH_DANGERS_AT + 4 * letter
        counts[lacking == 1] += danger | 1 << POINTS_AT + 8 * letter
        counts[lacking == 2] += danger | 1 << GIFTS_AT + 8 * letter
        counts[lacking > 0] += 1 << _LIVE_WORDS_AT
    return counts


def _gaps() -> Array:
    gaps = np.zeros((len(ROW_STEPS), WINDOW + 1), np.int16)
    steps = (ROW_STEPS * LINE_LENGTH + COL_STEPS)[:, None]
    for needs, lacking in reversed(_words()):
        for at, letter in needs.items():
            gaps[:, (lacking == 1) & (_SQUARES[at] == EMPTY)] = at * steps * LETTERS + letter
    return gaps


def _flags() -> Array:
    of_s, of_o = np.divmod(np.arange(256), 16)
    return np.asarray(0x11 * ((of_o == 0) + 2 * (of_s == 0) + 4 * (of_o == 1) + 8 * (of_s == 1)))


def _safe_after() -> Array:
    kept = np.full(WINDOW + 1, 0x3333333333)
    for needs, lacking in _words():
        for at in needs.keys() - {0}:
            no_danger = 1 << 8 * (at + 2) + needs[at]
            kept[lacking == WORD_LENGTH] &= ~(no_danger << 4 * needs[0])
            is_begun = (lacking == 2) & (_SQUARES[at] == EMPTY)
            kept[is_begun] |= no_danger << LETTERS + 4 * (1 - needs[0])
    return kept


COUNTS = _counts()
"""By window, for an empty square. The entries of its directions add up."""
GAPS = _gaps()
"""By direction and window, for a written square: the first word to lack one letter, or 0.
It is the way to the gap, in spots, times two, plus the letter that is needed there."""
FLAGS = _flags()
"""Whether each letter is in no danger on a square, then whether in just one: twice, in a byte."""
SAFE_AFTER = _safe_after()
"""By window, a byte a square: the flags that leave it safe after a safe letter in the middle.
The low half is for an O there, which adds a danger to some neighbours and takes one from others,
and the high half is for an S."""
