"""Boards for Jupyter: `Board` to play on, and `Replay` to look back over a game."""

import importlib.util

if importlib.util.find_spec("anywidget") is None:
    raise ImportError('the boards need the notebook extra: in a clone, pip install ".[notebook]"')

from osotrio.agents.widgets.board import Board
from osotrio.agents.widgets.replay import Replay

__all__ = ["Board", "Replay"]
