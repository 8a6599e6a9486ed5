"""The same loops in other suites. None has Otrio or OSO, so their nearest games stand in."""

from typing import Any

import gymnasium
import jax
import numpy as np
import pettingzoo
import pgx
import pyspiel
from pgx.experimental import auto_reset
from sb3_contrib import MaskablePPO
from timing import Workload
from workloads import BATCH, random_actions, record_games

CONNECT_FOUR = "classic/connect_four-v3"


def open_spiel_loop(moves: int) -> Workload:
    game = pyspiel.load_game("dots_and_boxes", {"num_rows": 5, "num_cols": 5})

    def play_one(rng: np.random.Generator) -> list[int]:
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(int(rng.choice(state.legal_actions())))
        return list(state.history())

    games = record_games(play_one, moves)

    def replay() -> int:
        for actions in games:
            state, upcoming = game.new_initial_state(), iter(actions)
            while not state.is_terminal():
                state.observation_tensor(state.current_player())
                state.legal_actions_mask()
                state.apply_action(next(upcoming))
        return sum(map(len, games))

    return replay


def pgx_loop(steps: int) -> Workload:
    """Jitted and vectorised. Finished games restart, as ours do."""
    env, rng = pgx.make("connect_four"), np.random.default_rng(0)
    keys = jax.random.split(jax.random.key(0), BATCH)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    state = first = jax.jit(jax.vmap(env.init))(keys)
    recorded = []
    for _ in range(steps):
        recorded.append(jax.numpy.asarray(random_actions(np.asarray(state.legal_action_mask), rng)))
        state = step(state, recorded[-1], keys)

    def replay() -> int:
        state = first
        for actions in recorded:
            state = step(state, actions, keys)
            np.asarray(state.observation)
            np.asarray(state.legal_action_mask)
        return steps * BATCH

    return replay


class EverySeat(gymnasium.Env[Any, Any]):
    """One policy plays every seat of one game, as in PettingZoo's SB3 tutorial."""

    def __init__(self) -> None:
        self._env: Any = pettingzoo.make("aec", CONNECT_FOUR)
        both: Any = self._env.observation_space("player_0")
        self.observation_space = both["observation"]
        self.action_space = self._env.action_space("player_0")

    def reset(self, **settings: Any) -> Any:
        self._env.reset()
        return self._view()["observation"], {}

    def step(self, action: Any) -> Any:
        mover = self._env.agent_selection
        self._env.step(action)
        reward, over = self._env.rewards[mover], self._env.terminations[mover]
        return self._view()["observation"], reward, over, False, {}

    def action_masks(self) -> Any:
        return self._view()["action_mask"]

    def _view(self) -> Any:
        return self._env.observe(self._env.agent_selection)


def tutorial_ppo() -> Workload:
    model = MaskablePPO("MlpPolicy", EverySeat(), seed=0, device="cpu")

    def train() -> int:
        model.learn(model.n_steps, reset_num_timesteps=False)
        return model.n_steps

    return train
