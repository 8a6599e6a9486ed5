"""An OSO position from a typed board, such as `print(state)` shows."""

import re

from osotrio.envs.core.header import MOVER, PLACED, POINTS
from osotrio.envs.core.parsing import TypedBoard, check_rows, read_board
from osotrio.envs.oso import board
from osotrio.envs.oso.board import EMPTY, LETTER_O, LETTER_S, SQUARES, OsoRules
from osotrio.util import Array, InputError, quote

_SYMBOLS = {"o": LETTER_O, "0": LETTER_O, "s": LETTER_S, **dict.fromkeys(".-_·", EMPTY)}
_POINTS_LINE = re.compile(
    r"(?:player[ _]?0|scores?):? ?(\d{1,4})(?:,? player[ _]?1:? ?| ?[-–:, ] ?)(\d{1,4})"
)


def fill_from_board(rules: OsoRules, state: Array, text: str) -> None:
    """Fill in a new game's array. Without words on the board, the letters tell who is to move."""
    typed = read_board(text, rules.cols, note="player|score|circle")
    _suggest_size(rules, typed)
    check_rows(typed, rules.rows, rules.cols, "".join(_SYMBOLS), "O, S, or . for an empty square")
    squares = [_SYMBOLS[symbol] for _, row in typed.rows for symbol in row]
    state[SQUARES : board.first_mark(rules)] = squares
    state[PLACED] = len(squares) - squares.count(EMPTY)
    words = sum(
        board.letters_short(state, middle, last - middle) == 0
        for _, (_, middle, last) in board.list_words(rules)
    )
    if EMPTY not in squares or (words and rules.first_word_wins):
        raise InputError("the game on this board is over")
    points = _points(typed)
    if words and points is None:
        raise InputError(
            f"the board has {words} complete OSO, so add a line such as 'score {words} 0'"
        )
    if words and typed.seat is None:
        raise InputError("words were scored, so add who is on turn, as in 'player_1 to move'")
    if points is not None and sum(points) != words:
        raise InputError(
            f"the scores add up to {sum(points)}, and the board has {words} complete OSO"
        )
    state[POINTS : POINTS + 2] = points or 0
    state[MOVER] = (state[MOVER] + state[PLACED]) % 2 if typed.seat is None else typed.seat
    if state[MOVER] > 1:
        raise InputError(f"OSO has player_0 and player_1, and no player_{state[MOVER]}")


def _points(typed: TypedBoard) -> tuple[int, int] | None:
    points = None
    for number, note in typed.notes:
        match = _POINTS_LINE.fullmatch(note)
        if match is None:
            raise InputError(
                f"line {number}: {quote(note)} is not a row, a score such as 'score 2 1', "
                "or a turn such as 'player_0 to move'"
            )
        points = int(match[1]), int(match[2])
    return points


def _suggest_size(rules: OsoRules, typed: TypedBoard) -> None:
    rows, widths = len(typed.rows), {len(row) for _, row in typed.rows}
    is_a_grid = len(widths) == 1 and all(set(row) <= _SYMBOLS.keys() for _, row in typed.rows)
    is_run_together = (rows, *widths) == (1, rules.rows * rules.cols)
    if is_a_grid and not is_run_together and (rows, *widths) != (rules.rows, rules.cols):
        (cols,) = widths
        raise InputError(
            f"this board is {rows}x{cols}, and the game's is {rules.rows}x{rules.cols}: "
            f"for another size, name it, as in oso:rows={rows},cols={cols}"
        )
