"""Reinforcement learning for Otrio and OSO: `osotrio.envs`, `osotrio.agents`, `osotrio.train`."""

from pathlib import Path

__version__ = "0.2.0"

# In a checkout, the three folders lie beside this one.
if Path(__file__).parent.name != __name__:
    __path__.append(str(Path(__file__).parents[1]))
