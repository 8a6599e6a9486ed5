"""The path by which the first release's pickled positions name their class."""

from osotrio.envs.core.game import State

__all__ = ["State"]
