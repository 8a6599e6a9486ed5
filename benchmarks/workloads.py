"""Loops that users write, on the public API. They replay recorded games, so choosing is free."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from timing import Workload

from osotrio.envs import BatchEnv, State, make_game

IDS = {"otrio": "osotrio/Otrio-v0", "oso": "osotrio/Oso-v0"}
BATCH = 1024
SEARCH_DEPTH = 2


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


def search_loop(spec: str, positions: int) -> Workload:
    """A full-width search from the positions of random games, counting its nodes."""
    game, rng, roots = make_game(spec), np.random.default_rng(0), list[State]()
    while len(roots) < positions:
        state = game.new_state()
        while not state.is_over:
            roots.append(state.clone())
            state.apply(int(rng.choice(state.legal_actions())))

    def visit(state: State, depth: int) -> int:
        _, actions, nodes = state.current_player, state.legal_actions(), 1
        for action in actions if depth else ():
            child = state.clone()
            child.apply(action)
            nodes += visit(child, depth - 1)
        return nodes

    return lambda: sum(visit(root, SEARCH_DEPTH) for root in roots[:positions])


def batch_loop(spec: str, steps: int, games: int = BATCH, derived_planes: bool = False) -> Workload:
    batch = BatchEnv(spec, games, copy=False, derived_planes=derived_planes)
    rng = np.random.default_rng(0)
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


def gymnasium_loop(spec: str, steps: int, games: int | None, **settings: Any) -> Workload:
    """Against the random opponent, counting the learner's steps. `games=None` is the single env."""
    env: Any = (
        gymnasium.make_vec(IDS[spec], games, **settings) if games else gymnasium.make(IDS[spec])
    )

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
