"""Otrio and OSO as games, batches and environments. Importing registers the ids."""

import gymnasium
import pettingzoo

from osotrio.envs.batch import BatchEnv
from osotrio.envs.core.game import Game, State
from osotrio.envs.core.registry import make_game, register_game
from osotrio.envs.oso.game import Oso
from osotrio.envs.otrio.game import Otrio
from osotrio.util import IllegalMoveError, InputError

__all__ = ["BatchEnv", "Game", "IllegalMoveError", "InputError", "State", "make_game"]

for _game, _id in ((Otrio, "osotrio/Otrio-v0"), (Oso, "osotrio/Oso-v0")):
    register_game(_game)
    if _id not in pettingzoo.aec_registry:
        pettingzoo.register("aec", _id, "osotrio.envs.aec:AecEnv", kwargs={"game": _game.name})
    if _id not in gymnasium.registry:
        # One seat needs opponents, so these live with the agents, and are imported on demand.
        gymnasium.register(
            _id,
            "osotrio.agents.gym.single:SingleAgentEnv",
            vector_entry_point="osotrio.agents.gym.vector:NativeVectorEnv",
            kwargs={"game": _game.name},
        )
