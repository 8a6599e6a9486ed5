"""Neural networks, their files, and the shipped weights."""
