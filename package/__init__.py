"""Reinforcement learning for Otrio and OSO: `osotrio.envs`, `osotrio.agents`, `osotrio.train`."""

import sys
from pathlib import Path

from osotrio.moved import MovedModules

__version__ = "0.1.0"

sys.meta_path.insert(0, MovedModules())

# In a checkout, the three folders lie beside this one.
if Path(__file__).parent.name != __name__:
    __path__.append(str(Path(__file__).parents[1]))
