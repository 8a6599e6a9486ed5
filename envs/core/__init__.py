"""The interface that every game implements, and what is built on it for any game."""

from osotrio.envs.core.kernels import Rules

__all__ = ["Rules"]
