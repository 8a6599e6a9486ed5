"""The path by which the second release's SB3 files name a user's network."""
