"""`Lines`: the ways to score or win, as a game declares them for a network that reads them."""

from typing import NamedTuple

from osotrio.util import Array


class Lines(NamedTuple):
    """A hypergraph over a game's *nodes*, which are the places that take one piece each.

    A line is a few nodes, each with a *role*: the kind of piece that the line needs there.
    An *index* points into a position's planes, flattened. All arrays are int64.
    """

    features: Array
    """`(nodes, features)` indices of what is known about each node."""
    is_free: Array
    """`(nodes,)` indices: not 0 while a piece can go there."""
    actions: Array
    """`(nodes, actions a node)`. Every action of the game is here once."""
    members: Array
    """`(lines, length)` nodes."""
    roles: Array
    """`(lines, length)`, each below `num_roles`."""
    is_held: Array
    """`(lines, length)` indices: not 0 once the node has the piece that the line needs."""
    supply: Array
    """`(lines, length)` indices of how many such pieces are at hand."""
    shares_supply: Array
    """`(lines,)`: 1 if all the line's pieces come from one supply, else 0."""
    num_roles: int
    idle_is_pass: int
    """1 if all moves on nodes in no live line are the same move, else 0."""
