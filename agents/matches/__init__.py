"""Games between agents, and their statistics."""
