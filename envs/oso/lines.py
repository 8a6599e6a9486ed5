"""OSO's lines: a node is a square, a line is a place for a word, and a role is a letter."""

import numpy as np

from osotrio.envs.core.lines import Lines
from osotrio.envs.oso.board import EMPTY, LETTERS, OsoRules, letter_for, list_words, num_cells


def declare_lines(rules: OsoRules, depth: int) -> Lines:
    """For planes of this depth. In both kinds, the first three are O, S and empty."""
    cells = np.arange(num_cells(rules))
    members = np.array([word.cells for word in list_words(rules)])
    roles = np.tile([letter_for(offset) for offset in (-1, 0, 1)], (len(members), 1))
    return Lines(
        features=cells[:, None] * depth + np.arange(EMPTY + 1, depth),
        is_free=cells * depth + EMPTY,
        actions=cells[:, None] + len(cells) * np.arange(LETTERS),
        members=members,
        roles=roles,
        is_held=members * depth + roles,
        supply=members * depth + EMPTY,
        shares_supply=np.zeros(len(members), np.int64),
        num_roles=LETTERS,
        idle_is_pass=1,
    )
