"""Tree search that a network guides, for any game: Gumbel search and PUCT."""
