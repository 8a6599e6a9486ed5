"""People at the board: their games, the advice that they get, and reviews afterwards."""
