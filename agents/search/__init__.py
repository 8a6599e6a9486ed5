"""Search algorithms: alpha-beta, UCT, Gumbel search and the exact solver. They know no `Agent`."""
