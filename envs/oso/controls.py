"""A person's moves with manual claims, where nothing may tell them that they have made a word."""

import re

from osotrio.envs.core.controls import Controls, Moment
from osotrio.envs.core.coordinates import format_cell, parse_cell
from osotrio.envs.core.game import Game, State, after
from osotrio.envs.core.header import MOVER, OVER, WINNERS
from osotrio.envs.oso.board import CIRCLING, EMPTY, SQUARES, first_mark, letters_short, list_words
from osotrio.envs.oso.rules import first_circle, pass_action
from osotrio.util import IllegalMoveError, InputError

_TWO_ENDS = re.compile(r"(?:circle\s*)?([a-z][0-9]{1,3})[\s,-]+([a-z][0-9]{1,3})")


class ManualClaims(Controls):
    typing_help = "Circle a word by its two ends, as in circle a1 c1. An empty line ends your turn."
    before_ending = "circle a word"
    connecting_help = (
        "Circle a word by clicking both its ends (or Enter on each). P ends your turn."
    )

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.end_turn = pass_action(game.rules)

    def parse(self, line: str) -> int:
        rules = self.game.rules
        if ends := _TWO_ENDS.fullmatch(line.lower()):
            return self.connect(*(parse_cell(end, rules.rows, rules.cols) for end in ends.groups()))
        if line.lower().startswith("circle") and len(line.split()) < 3:
            raise InputError(self.typing_help)
        return super().parse(line)

    def ends(self, state: State) -> list[int]:
        squares = state.array[SQUARES : first_mark(self.game.rules)]
        return [cell for cell, square in enumerate(squares) if square != EMPTY]

    def connect(self, first: int, last: int) -> int:
        for word in list_words(self.game.rules):
            if {word.cells[0], word.cells[-1]} == {first, last}:
                return first_circle(self.game.rules) + word.number
        raise IllegalMoveError("those are not the two ends of a word")

    def why_refused(self, state: State, action: int) -> str:
        rules = self.game.rules
        if action == self.end_turn:
            return "write a letter before you end your turn"
        if action < first_circle(rules) and state.array[CIRCLING]:
            return "you have written your letter: circle a word, or end your turn"
        for number, (first, middle, last) in list_words(rules):
            if action == first_circle(rules) + number:
                ends = f"{format_cell(first, rules.cols)} to {format_cell(last, rules.cols)}"
                is_word = letters_short(state.array, middle, middle - first) == 0
                return f"{ends} {'is already circled' if is_word else 'does not spell OSO'}"
        return super().why_refused(state, action)

    def play(self, now: Moment, action: int, by_person: bool) -> Moment:
        """Hold a letter that completes nothing, and show the circle phase as if it might have.

        A circle made meanwhile is played before the held letter, which comes to the same.
        """
        state, held, shown = now
        child = after(shown or state, action)
        if held is None:
            if not by_person or action >= first_circle(self.game.rules) or child.array[CIRCLING]:
                return Moment(child)
            child.array[[MOVER, OVER, WINNERS, CIRCLING]] = state.current_player, 0, 0, 1
            return Moment(state, action, child)
        if action == self.end_turn:
            return Moment(after(state, held))
        state = after(state, action)
        played = after(state, held)
        child.moves = played.moves  # In the order that the rules allow, since pictures replay them.
        return Moment(played) if child.is_over else Moment(state, held, child)
