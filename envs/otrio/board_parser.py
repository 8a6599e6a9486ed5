"""An Otrio position from a typed board, such as `print(state)` shows."""

import collections
import re

from osotrio.envs.compiler.bits import count_bits
from osotrio.envs.core.header import MOVER, PLACED
from osotrio.envs.core.parsing import TypedBoard, check_rows, read_board
from osotrio.envs.otrio.notation import SIZE_LETTERS, format_move
from osotrio.envs.otrio.rules import (
    CELLS,
    CENTER_MEDIUM,
    FREE,
    RINGS,
    SIDE,
    SIZES,
    TURN,
    OtrioRules,
    has_line,
    legal_slots,
    next_turn,
    playable,
    supply,
)
from osotrio.util import Array, InputError, quote

_FREE_SYMBOLS = ".-_·x"
_COLOR_TO_MOVE = re.compile(r"colou?r (\d)(?: to move| \(.*<)")
_SUPPLY_LINE = re.compile(r"colou?r \d \(.*")


def fill_from_board(rules: OtrioRules, state: Array, text: str) -> None:
    """Fill in a new game's array. Unless a colour was skipped, the rings tell who is to move."""
    typed = read_board(text, SIDE * SIZES, "player|colou?r", heading=SIZE_LETTERS.lower() * SIDE)
    typed = typed._replace(rows=[(number, row.replace("o", "0")) for number, row in typed.rows])
    colors = "".join(map(str, range(rules.num_colors)))
    legend = f"each cell's small, medium and large slot, as a colour from 0 to {colors[-1]} or ."
    check_rows(typed, SIDE, SIDE * SIZES, colors + _FREE_SYMBOLS, legend)
    for row, (number, symbols) in enumerate(typed.rows):
        for place, symbol in enumerate(symbols):
            slot = place % SIZES * CELLS + row * SIDE + place // SIZES
            _place_ring(rules, state, slot, symbol, f"line {number}")
    if any(has_line(rings) for rings in state[RINGS:]) or next_turn(rules, state) < 0:
        raise InputError("the game on this board is over")
    state[TURN] = _turn(rules, state, typed)
    if not legal_slots(rules, state):
        state[TURN] = next_turn(rules, state)
    state[MOVER] = state[TURN] % rules.num_players


def _place_ring(rules: OtrioRules, state: Array, slot: int, symbol: str, line: str) -> None:
    is_banned = bool(rules.ban_center) and slot == CENTER_MEDIUM
    if symbol in _FREE_SYMBOLS:
        if symbol == "x" and not is_banned:
            raise InputError(f"{line}: x marks only the centre medium slot, with ban_center=true")
        return
    if is_banned:
        raise InputError(f"{line}: the centre medium slot is banned")
    if not supply(state[RINGS + int(symbol)], slot // CELLS):
        raise InputError(
            f"{line}: {format_move(slot)} is colour {symbol}'s fourth ring of that size"
        )
    state[RINGS + int(symbol)] |= 1 << slot
    state[FREE] &= ~(1 << slot)
    state[PLACED] += 1


def _turn(rules: OtrioRules, state: Array, typed: TypedBoard) -> int:
    color = None
    for number, note in typed.notes:
        if match := _COLOR_TO_MOVE.fullmatch(note):
            color = int(match[1])
        elif not _SUPPLY_LINE.fullmatch(note):
            raise InputError(
                f"line {number}: {quote(note)} is not a row, or a turn such as 'colour 1 to move'"
            )
    possible = [
        turn
        for turn in range(rules.cycle)
        if color in (None, turn % rules.num_colors)
        and typed.seat in (None, turn % rules.num_players)
    ]
    if not possible:
        raise InputError("this game has no such player with such a colour to move")
    colors = state[RINGS:][: rules.num_colors]
    for first in (int(state[TURN]), *range(rules.cycle)):
        turns = [(first + move) % rules.cycle for move in range(state[PLACED] + 1)]
        placed = collections.Counter(turn % rules.num_colors for turn in turns[:-1])
        fits = all(placed[color] == count_bits(rings) for color, rings in enumerate(colors))
        if fits and turns[-1] in possible:
            return turns[-1]
    if all(playable(rings, state[FREE]) for rings in colors):  # No colour was skipped.
        counts = ", ".join(str(count_bits(rings)) for rings in colors)
        raise InputError(
            f"taking turns cannot give the colours {counts} rings with that one to move"
        )
    if len({turn % rules.num_colors for turn in possible}) > 1:
        raise InputError(
            "the rings do not tell who is on turn: add a line such as 'colour 1 to move'"
        )
    return possible[0]
