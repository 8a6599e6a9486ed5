"""The path by which the first release's SB3 files name their network's architecture."""
