"""Round robins with their ratings, and cross-play with its payoffs."""
