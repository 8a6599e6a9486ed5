"""Our search and our trainers, timed from the inside."""

import numpy as np
from timing import Workload
from workloads import BATCH

from osotrio.agents import Search, make_agent
from osotrio.agents.search.alphabeta import AlphaBeta, advance
from osotrio.envs import BatchEnv, make_game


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


def search_simulations(spec: str, simulations: int) -> Workload:
    """`Search` from the empty board, with an evaluator that does nothing. Otrio has two colours."""
    batch = BatchEnv("otrio:colors_per_player=2" if spec == "otrio" else spec, BATCH)
    batch.reset()
    search = Search(batch.game, simulations, seed=0)
    logits, values = (np.zeros((BATCH, size), np.float32) for size in (batch.game.num_actions, 2))

    def run() -> int:
        search.run(batch, lambda seen, _: (logits[: len(seen)], values[: len(seen)]), explore=True)
        return simulations * BATCH

    return run


def ppo_updates(spec: str, updates: int) -> Workload:
    """What `python -m train` does between checkpoints, with the default settings."""
    import torch

    from osotrio.train.ppo.learner import PpoLearner
    from osotrio.train.trainer.plan import make_plan

    game = make_game(spec)
    learner = PpoLearner(game, make_plan({"game": game.spec}).ppo, 0, torch.device("cpu"))

    def train() -> int:
        before = learner.steps
        for _ in range(updates):
            learner.update(remaining=1.0)
        return learner.steps - before

    return train
