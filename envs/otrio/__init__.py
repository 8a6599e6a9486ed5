"""Otrio: nested rings on a 3×3 board, for two to four players."""
