"""Our loops. Each replays recorded random games, and fetches observation and mask at each move."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from timing import Workload

from osotrio.agents import make_agent
from osotrio.agents.search.alphabeta import AlphaBeta, advance
from osotrio.envs import BatchEnv, make_game

IDS = {"otrio": "osotrio/Otrio-v0", "oso": "osotrio/Oso-v0"}
BATCH = 1024


def random_actions(masks: Any, rng: np.random.Generator) -> Any:
    return ((1 + rng.random(masks.shape)) * masks).argmax(axis=-1)


def record_games(
    play_one: Callable[[np.random.Generator], list[int]], moves: int
) -> list[list[int]]:
    rng, games = np.random.default_rng(0), []
    while moves > 0:
        games.append(play_one(rng))
        moves -= len(games[-1])
    return games


def aec_loop(env_id: str, moves: int) -> Workload:
    """The loop in PettingZoo's manual, for any id in its registry."""
    env: Any = pettingzoo.make("aec", env_id)

    def play_one(rng: np.random.Generator) -> list[int]:
        actions = []
        env.reset()
        while not any(env.terminations.values()):
            actions.append(int(random_actions(env.last()[0]["action_mask"], rng)))
            env.step(actions[-1])
        return actions

    games = record_games(play_one, moves)

    def replay() -> int:
        for actions in games:
            upcoming = iter(actions)
            env.reset()
            for _ in env.agent_iter():
                _, _, terminated, _, _ = env.last()
                env.step(None if terminated else next(upcoming))
        return sum(map(len, games))

    return replay


def state_loop(spec: str, moves: int) -> Workload:
    game = make_game(spec)

    def play_one(rng: np.random.Generator) -> list[int]:
        state, actions = game.new_state(), []
        while not state.is_over:
            actions.append(int(rng.choice(state.legal_actions())))
            state.apply(actions[-1])
        return actions

    games = record_games(play_one, moves)

    def replay() -> int:
        for actions in games:
            state, upcoming = game.new_state(), iter(actions)
            while not state.is_over:
                state.observation(state.current_player)
                state.action_mask()
                state.apply(next(upcoming))
        return sum(map(len, games))

    return replay


def batch_loop(spec: str, steps: int, games: int = BATCH) -> Workload:
    batch, rng = BatchEnv(spec, games, copy=False), np.random.default_rng(0)
    step, recorded = batch.reset(), []
    for _ in range(steps):
        recorded.append(random_actions(step.action_mask, rng))
        step = batch.step(recorded[-1])

    def replay() -> int:
        batch.reset()
        for actions in recorded:
            batch.step(actions)
        return steps * games

    return replay


def gymnasium_loop(spec: str, steps: int, games: int | None) -> Workload:
    """Against the random opponent, counting the learner's steps. `games=None` is the single env."""
    env: Any = gymnasium.make_vec(IDS[spec], games) if games else gymnasium.make(IDS[spec])

    def play(choose: Callable[[Any], Any]) -> int:
        observation, _ = env.reset(seed=0)
        for _ in range(steps):
            observation, _, terminated, _, _ = env.step(choose(observation))
            if not games and terminated:
                observation, _ = env.reset()
        return steps * (games or 1)

    rng, recorded = np.random.default_rng(0), []

    def record(observation: Any) -> Any:
        recorded.append(random_actions(observation["action_mask"], rng))
        return recorded[-1]

    def replay() -> int:
        upcoming = iter(recorded)
        return play(lambda _: next(upcoming))

    play(record)
    return replay


def minimax_nodes(spec: str) -> Workload:
    """Up to 200,000 steps of a deep search, in every position of a greedy game."""
    game = make_game(spec)
    greedy, state, positions = make_agent("greedy", game, 0), game.new_state(), []
    while not state.is_over:
        positions.append(state.clone())
        state.apply(greedy.act(state))
    search = AlphaBeta.allocate(game)

    def search_all() -> int:
        nodes = 0
        for position in positions:
            search.clear_table()
            search.begin(position, np.array(position.legal_actions()), game.search_depth + 2, 2**62)
            advance(game.rules, search, 200_000)
            nodes += int(search.progress["nodes"][0])
        return nodes

    return search_all


def ppo_updates(spec: str, updates: int) -> Workload:
    """What `python -m train` does between checkpoints, with the default settings."""
    import torch

    from osotrio.train.ppo.learner import PpoLearner
    from osotrio.train.ppo.settings import resolve_settings

    game = make_game(spec)
    learner = PpoLearner(game, resolve_settings({}, game), 0, torch.device("cpu"))

    def train() -> int:
        before = learner.steps
        for _ in range(updates):
            learner.update(remaining=1.0)
        return learner.steps - before

    return train
