"""Self-play with Gumbel AlphaZero."""
