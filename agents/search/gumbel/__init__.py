"""Gumbel search (Danihelka et al., 2022): a network-guided tree search for any game."""
