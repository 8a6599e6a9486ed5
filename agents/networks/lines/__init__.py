"""The `lines` network: message passing between a game's free nodes and its live lines."""
