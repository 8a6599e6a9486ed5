"""Otrio moves as people write them: `Mb2` is a medium ring in the centre."""

import re

from osotrio.envs.core.coordinates import format_cell, format_placement, parse_placement
from osotrio.envs.otrio.rules import CELLS, CENTER_MEDIUM, FREE, SIDE, OtrioRules
from osotrio.util import Array, quote
from osotrio.util.errors import NotAMoveError

SIZE_LETTERS = "SML"
_SIZE_NAMES = ("small", "medium", "large")
_SIZE_WORD = re.compile("|".join(_SIZE_NAMES), re.IGNORECASE)


def parse_move(text: str) -> int:
    action = parse_placement(_SIZE_WORD.sub(_initial, text), SIZE_LETTERS, SIDE, SIDE)
    if action is None:
        raise NotAMoveError(
            f"{quote(text)} is not an Otrio move: write S, M or L, a column's letter and a row's "
            "number, as in Mb2"
        )
    return action


def format_move(action: int) -> str:
    return format_placement(action, SIZE_LETTERS, SIDE, SIDE)


def why_illegal(rules: OtrioRules, state: Array, action: int) -> str:
    size, cell = divmod(action, CELLS)
    if rules.ban_center and action == CENTER_MEDIUM:
        return "the centre medium slot is banned"
    if state[FREE] >> action & 1:
        return f"the colour due has no {_SIZE_NAMES[size]} ring left"
    return f"{format_cell(cell, SIDE)} already holds a {_SIZE_NAMES[size]} ring"


def _initial(word: re.Match[str]) -> str:
    return word[0][0]
