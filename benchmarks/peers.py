"""The same loops in other suites. None has Otrio or OSO, so their nearest games stand in."""

import importlib.util
from pathlib import Path
from typing import Any

import gymnasium
import jax
import mctx
import numpy as np
import pettingzoo
import pgx
import pyspiel
from pgx.experimental import auto_reset
from sb3_contrib import MaskablePPO
from timing import Workload
from workloads import BATCH, SEARCH_DEPTH, random_actions, record_games

CONNECT_FOUR = "classic/connect_four-v3"
_TRIPLE_TRIAD = Path(__file__).parents[1] / "build" / "puffer" / "binding.so"


def _dots_and_boxes() -> Any:
    return pyspiel.load_game("dots_and_boxes", {"num_rows": 5, "num_cols": 5})


def open_spiel_loop(moves: int) -> Workload:
    game = _dots_and_boxes()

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


def open_spiel_search(positions: int) -> Workload:
    game, rng, roots = _dots_and_boxes(), np.random.default_rng(0), list[Any]()
    while len(roots) < positions:
        state = game.new_initial_state()
        while not state.is_terminal():
            roots.append(state.clone())
            state.apply_action(int(rng.choice(state.legal_actions())))

    def visit(state: Any, depth: int) -> int:
        _, actions, nodes = state.current_player(), state.legal_actions(), 1
        for action in actions if depth else ():
            child = state.clone()
            child.apply_action(action)
            nodes += visit(child, depth - 1)
        return nodes

    return lambda: sum(visit(root, SEARCH_DEPTH) for root in roots[:positions])


def cart_pole_loop(steps: int) -> Workload:
    env: Any = gymnasium.make("CartPole-v1")
    recorded = list(np.random.default_rng(0).integers(2, size=steps))

    def replay() -> int:
        env.reset(seed=0)
        for action in recorded:
            _, _, terminated, _, _ = env.step(action)
            if terminated:
                env.reset()
        return steps

    return replay


def puffer_loop(steps: int, games: int) -> Workload:
    """PufferLib's Triple Triad, in C, against its random opponent. It has no action masks."""
    spec: Any = importlib.util.spec_from_file_location("binding", _TRIPLE_TRIAD)
    binding = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(binding)
    actions, flags = np.zeros(games, np.int32), np.zeros((2, games), np.bool_)
    buffers = np.zeros((games, 114), np.float32), actions, np.zeros(games, np.float32), *flags
    envs = binding.vec_init(
        *buffers, games, 0, width=990, height=690, card_width=192, card_height=224
    )
    recorded = list(np.random.default_rng(0).integers(14, size=(steps, games)))

    def replay() -> int:
        binding.vec_reset(envs, 0)
        for chosen in recorded:
            buffers[1][:] = chosen  # All the buffers must live as long as the games.
            binding.vec_step(envs)
        return steps * games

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


def mctx_search(simulations: int) -> Workload:
    """Gumbel search from the empty board, jitted, with no network and so no observations."""
    env, key = pgx.make("connect_four"), jax.random.key(0)
    states = jax.jit(jax.vmap(env.init))(jax.random.split(key, BATCH))
    logits, values = jax.numpy.zeros((BATCH, env.num_actions)), jax.numpy.zeros(BATCH)

    def expand(_: Any, __: Any, actions: Any, before: Any) -> Any:
        after = jax.vmap(env.step)(before, actions)
        return mctx.RecurrentFnOutput(
            reward=after.rewards[np.arange(BATCH), before.current_player],
            discount=jax.numpy.where(after.terminated, 0.0, -1.0),
            prior_logits=jax.numpy.where(after.legal_action_mask, logits, -1e9),
            value=values,
        ), after

    def search(key: Any, states: Any) -> Any:
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
        illegal = ~states.legal_action_mask
        found = mctx.gumbel_muzero_policy(None, key, root, expand, simulations, illegal)
        return found.action, found.action_weights

    jitted = jax.jit(search)

    def run() -> int:
        jax.block_until_ready(jitted(key, states))
        return simulations * BATCH

    return run
