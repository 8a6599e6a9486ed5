"""Exact solving: values and best moves, the opening book, and solved positions."""
