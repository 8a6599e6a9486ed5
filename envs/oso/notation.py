"""OSO moves as people write them: `Ob2`, `Sc4`, `circle b2 across` and `pass`."""

import re

from osotrio.envs.core.coordinates import (
    CELL,
    format_cell,
    format_placement,
    parse_cell,
    parse_placement,
)
from osotrio.envs.core.header import MOVER
from osotrio.envs.oso.board import CIRCLING, OsoRules, num_cells
from osotrio.envs.oso.rules import first_circle, pass_action
from osotrio.util import Array, IllegalMoveError, quote
from osotrio.util.errors import NotAMoveError

LETTER_NAMES = "OS"
_DIRECTIONS = ("across", "down", "down-right", "down-left")
_CIRCLE = re.compile(rf"circle {CELL} (?P<direction>.+)")
_ZERO_FOR_O = re.compile(r"^0|(?<=[ @=:-])0$")


def parse_move(rules: OsoRules, text: str) -> int:
    typed = " ".join(text.lower().split())
    circle = _CIRCLE.fullmatch(typed)
    if circle or typed == "pass":
        if not rules.manual:
            raise IllegalMoveError(f"{quote(text)} is a move only with claims=manual")
        return _parse_circle(rules, circle) if circle else pass_action(rules)
    action = parse_placement(_ZERO_FOR_O.sub("o", typed), LETTER_NAMES, rules.rows, rules.cols)
    if action is None:
        others = ", or circle b2 across, or pass" if rules.manual else ""
        raise NotAMoveError(
            f"{quote(text)} is not an OSO move: write O or S, a column's letter and a row's "
            f"number, as in Oa1{others}"
        )
    return action


def format_move(rules: OsoRules, action: int) -> str:
    if action < first_circle(rules):
        return format_placement(action, LETTER_NAMES, rules.rows, rules.cols)
    if action == pass_action(rules):
        return "pass"
    direction, middle = divmod(action - first_circle(rules), num_cells(rules))
    return f"circle {format_cell(middle, rules.cols)} {_DIRECTIONS[direction]}"


def why_illegal(rules: OsoRules, state: Array, action: int) -> str:
    if action == pass_action(rules):
        return "a player can pass only after completing a word"
    if action >= first_circle(rules):
        return "no open word has its middle there in that direction"
    if state[CIRCLING]:
        return f"player_{state[MOVER]} must first circle a word or pass"
    return f"{format_cell(action % num_cells(rules), rules.cols)} already holds a letter"


def _parse_circle(rules: OsoRules, circle: re.Match[str]) -> int:
    directions = _DIRECTIONS[: rules.directions]
    direction = circle["direction"].replace(" ", "-")
    if direction not in directions:
        raise IllegalMoveError(f"words here run {', '.join(directions)}; not {quote(direction)}")
    middle = parse_cell(circle["cell"], rules.rows, rules.cols)
    return first_circle(rules) + directions.index(direction) * num_cells(rules) + middle
