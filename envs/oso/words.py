"""The words that have scored, and whose they are. A position does not say, so its moves must."""

from osotrio.envs.core.game import ScoredLine, State
from osotrio.envs.oso import board
from osotrio.envs.oso.board import CLOSED, OsoRules, Word
from osotrio.util import Array


def scored_words(rules: OsoRules, state: State) -> list[ScoredLine]:
    scorers = dict[Word, int | None].fromkeys(_scored(rules, state.array, board.list_words(rules)))
    unclaimed, points = list(scorers), 0
    for seat, action, after in state.replay() if scorers else []:
        if sum(after.scores()) > points:
            points, cell = sum(after.scores()), action % board.num_cells(rules)
            for word in _scored(rules, after.array, [w for w in unclaimed if cell in w.cells]):
                scorers[word] = seat
                unclaimed.remove(word)
    return [ScoredLine(word.cells, seat) for word, seat in scorers.items()]


def _scored(rules: OsoRules, state: Array, words: list[Word]) -> list[Word]:
    marks = state[board.first_mark(rules) :]
    return [
        word
        for word in words
        if board.letters_short(state, word.cells[1], word.cells[1] - word.cells[0]) == 0
        and not (rules.manual and marks[word.number] != CLOSED)
    ]
