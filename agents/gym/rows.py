"""What the vector environments share, and their rows as single environments for `get_attr`."""

import functools
import inspect
import numbers
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding

from osotrio.agents.gym.batch import Observation, SingleAgentBatch
from osotrio.agents.gym.single import SingleAgentEnv
from osotrio.agents.players.factory import Player
from osotrio.envs import Game
from osotrio.envs.core.observer import observation_space
from osotrio.envs.render.modes import checked_mode
from osotrio.util import Array, InputError, limited, quote

_FIXED = {"game_state", *inspect.signature(SingleAgentBatch).parameters} - {"count", "options"}
_MOST_INDICES = 10_000  # Or one for each row.


class Rows:
    """Single environments, made on demand. What one lacks, the vector environment answers."""

    def __init__(self, owner: Any, **attributes: Any) -> None:
        self._owner, self._attributes = owner, attributes
        self._batch: SingleAgentBatch = owner.batch
        self._envs: dict[int, SingleAgentEnv] = {}
        self._seeds: dict[int, int] = {}
        self._names_set: set[str] = set()

    def __getitem__(self, row: int) -> SingleAgentEnv:
        if row not in self._envs:
            self._envs[row] = SingleAgentEnv.in_vector(self._batch, row, **self._attributes)
        env = self._envs[row]
        if row in self._seeds:
            env._np_random, env._np_random_seed = seeding.np_random(self._seeds.pop(row))
        return env

    def seed(self, row: int, seed: int | None) -> None:
        self._batch.seed(row, seed)
        if seed is not None:
            self._seeds[row] = int(seed)

    def chosen(self, indices: Any) -> list[int]:
        """Row numbers from None for all, a number or several. Negative ones count from the end."""
        count = len(self._batch.rows)
        if indices is None:
            return list(range(count))
        listed = indices if isinstance(indices, Iterable) else [indices]
        rows = limited("indices", listed, max(count, _MOST_INDICES))
        for row in rows:
            if not isinstance(row, numbers.Integral) or not -count <= int(row) < count:
                raise IndexError(f"there is no row {quote(row)} among {count} environments")
        return [int(row) % count for row in rows]

    def has(self, name: str) -> bool:
        holders = (SingleAgentEnv, self[0], self._owner)
        return any(hasattr(holder, name) for holder in holders)

    def get(self, name: str, rows: list[int]) -> list[Any]:
        return [getattr(self._holder(row, name), name) for row in rows]

    def assign(self, name: str, row: int, value: Any) -> None:
        if name in _FIXED or name in vars(self._batch.game.options):
            way = "call set_opponent" if name == "opponent" else "make another environment"
            raise InputError(f"set_attr cannot change {name}: {way}")
        setattr(self[row], name, value)
        self._names_set.add(name)

    def call(self, name: str, rows: list[int], *arguments: Any, **settings: Any) -> list[Any]:
        """Call a method on each of the rows. Masks and opponents are made once for all of them."""
        is_plain = name not in self._names_set
        if name == "action_masks" and is_plain and not arguments and not settings:
            return list(self._owner.action_masks()[rows])
        if name == "set_opponent" and is_plain:
            replace = functools.partial(self._batch.opponents.replace, rows=np.array(rows, int))
            is_all = len(set(rows)) == len(self._batch.rows)
            result = (self._owner.set_opponent if is_all else replace)(*arguments, **settings)
            return [result] * len(rows)
        if rows and self._holder(rows[0], name) is self._owner:
            if len(set(rows)) < len(self._batch.rows):
                raise InputError(f"{name} belongs to the whole vector environment, not to a row")
            return [getattr(self._owner, name)(*arguments, **settings)] * len(rows)
        return [method(*arguments, **settings) for method in self.get(name, rows)]

    def _holder(self, row: int, name: str) -> object:
        env = self[row]
        is_own = hasattr(SingleAgentEnv, name) or name in vars(env)
        return env if is_own or not hasattr(self._owner, name) else self._owner


class VectorView:
    """The base of both vector environments."""

    metadata: dict[str, Any]
    render: Callable[..., Any]
    copy = True
    _reused: tuple[Array, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_reused": ()}  # Unpickled arrays may be another's memory.

    def _set_up(
        self, game: Game | str, count: int, render_mode: Any, settings: dict[str, Any]
    ) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """Make the games. Returns one row's observation space and action space."""
        self.render_mode: Any = checked_mode(render_mode)
        self.batch = SingleAgentBatch(game, count, **settings)
        self.game = self.batch.game
        observations, actions = self._observation_space(), spaces.Discrete(self.game.num_actions)
        shared = {"render_mode": self.render_mode, "metadata": self.metadata}
        self._rows = Rows(self, observation_space=observations, action_space=actions, **shared)
        return observations, actions

    def set_opponent(self, opponent: Player) -> None:
        """Replace the opponents, from each row's next episode on."""
        self.batch.opponents.replace(opponent)

    def action_masks(self) -> Array:
        return self.batch.masks()

    def _observation_space(self) -> spaces.Space[Any]:
        return observation_space(self.game, self.batch.derived_planes)

    def _describe(self) -> tuple[Any, Array]:
        """The observations and the infos, from which the learner's clock runs."""
        planes, masks, infos = self.batch.describe(self.batch.rows, self._reused)
        if not self.copy:  # The caller gets views, whose shapes are theirs to change.
            self._reused, planes, masks = (planes, masks), planes.view(), masks.view()
        if self.render_mode == "human":
            self.render()
        self.batch.referee.start_clock()
        return {"observation": planes, "action_mask": masks}, infos

    def _last_observations(self, ended: Array) -> Iterator[tuple[int, Observation]]:
        rows = np.flatnonzero(ended)
        planes, masks, _ = self.batch.describe(rows)
        for index, row in enumerate(rows.tolist()):
            yield row, {"observation": planes[index], "action_mask": masks[index]}
