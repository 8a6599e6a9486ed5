"""OSO as text. Open words are not shown: noticing them is part of the game."""

from osotrio.envs.core.coordinates import column_name
from osotrio.envs.core.header import OVER, POINTS
from osotrio.envs.oso.board import CIRCLING, SQUARES, OsoRules, first_mark
from osotrio.envs.oso.notation import LETTER_NAMES
from osotrio.util import Array

_SYMBOLS = LETTER_NAMES + "."


def render_text(rules: OsoRules, state: Array) -> str:
    margin = len(str(rules.rows))
    grid = state[SQUARES : first_mark(rules)].reshape(rules.rows, rules.cols)
    lines = [" " * margin + "  " + " ".join(column_name(col) for col in range(rules.cols))]
    for number, row in enumerate(grid, start=1):
        lines.append(f"{number:>{margin}}  " + " ".join(_SYMBOLS[square] for square in row))
    lines.append(f"player_0: {state[POINTS]}  player_1: {state[POINTS + 1]}")
    if state[CIRCLING] and not state[OVER]:
        lines.append("circle a word or pass")
    return "\n".join(lines)


def text_places(rules: OsoRules) -> list[int]:
    margin = len(str(rules.rows)) + 2
    width = margin + 2 * rules.cols
    rows, cols = range(1, rules.rows + 1), range(rules.cols)
    return [row * width + margin + 2 * col for row in rows for col in cols]
