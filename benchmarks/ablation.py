"""Train AlphaZero without each of our additions in turn, and print the table in docs/learning.md.

    python benchmarks/ablation.py [--game oso] [--minutes 0.75] [--seeds 1 2 3] [--only Muon TD]

It takes about 25 minutes of two idle cores. Stop it at any time: it goes on from runs/strength.
"""

import concurrent.futures
import itertools
import multiprocessing
import statistics
from pathlib import Path
from typing import Any

import torch
import tyro
from timing import print_table
from trained import default_run, kept

from osotrio.agents import evaluate, make_agent
from osotrio.agents.search.exact.positions import held_out_positions, keys_of, make_positions
from osotrio.envs import make_game
from osotrio.train.api import AlphaZeroSettings
from osotrio.util.machine import cores

DEFAULT = "the defaults"
CHANGES: dict[str, dict[str, Any]] = {
    DEFAULT: {},
    "PUCT for Gumbel search": {"search": "puct"},
    "no shortcuts in the search": {"shortcuts": False},
    "`conv` for `lines`": {"network": "conv"},
    "plain planes": {"planes": "plain"},
    "no greedy openings": {"greedy_opening": 0},
    "no TD(λ)": {"td_lambda": 1.0},
    "no contempt for draws": {"draw_value": 0.0},
    "a buffer of 50,000": {"buffer_size": 50_000},
    "no symmetries": {"symmetries": False},
    "easy positions all kept": {"easy_share": 1.0},
    "Adam for Muon": {"optimizer": "adam", "learning_rate": 0.003},
    "the textbook": {"config": Path(__file__).parents[1] / "configs" / "textbook.toml"},
    "with the solver as a teacher": {"solver_empties": 20},
}
POSITIONS, POSITIONS_SEED, GAMES = 1_000, 78, 200


def run_of(game: str, minutes: float, change: str, seed: int) -> Path:
    own = dict(CHANGES[change])
    general = {name: own.pop(name) for name in ("planes", "config") if name in own}
    return default_run(game, minutes, seed, change, alphazero=AlphaZeroSettings(**own), **general)


@kept
def fresh_hard_positions(spec: str) -> list[Any]:
    """Each one's moves and best actions. Choosing by those that grade would be tuning on them."""
    game = make_game(spec)
    graded = keys_of(held_out_positions(game))
    return [
        [state.moves, [move for move in values if values[move] == max(values.values())]]
        for state, values in make_positions(game, POSITIONS, POSITIONS_SEED, True, graded)
    ]


@kept
def measured(game: str, minutes: float, change: str, seed: int, seeds: tuple[int, ...]) -> Any:
    """The percentage of positions thrown away, and the score against the other seeds' defaults."""
    torch.set_num_threads(1)
    agent, thrown = make_agent(run_of(game, minutes, change, seed)), 0
    for moves, best in (positions := fresh_hard_positions(game)):
        state = agent.game.new_state()
        for move in moves:
            state.apply(move)
        thrown += agent.act(state) not in best
    rivals = (run_of(game, minutes, DEFAULT, other) for other in seeds if other != seed)
    scores = (evaluate(agent, rival, games=GAMES).total.score.value for rival in rivals)
    return 100 * thrown / len(positions), statistics.fmean(scores)


def main(
    game: str = "oso",
    minutes: float = 0.75,
    seeds: tuple[int, ...] = (1, 2, 3),
    only: tuple[str, ...] = (),
) -> None:
    """`only` picks the rows that have one of these words."""
    changes = [
        each for each in CHANGES if each == DEFAULT or any(word in each for word in only or [""])
    ]
    runs = [(game, minutes, *each) for each in itertools.product(changes, seeds)]
    with concurrent.futures.ProcessPoolExecutor(
        cores(), multiprocessing.get_context("spawn")
    ) as pool:
        for job in [
            pool.submit(fresh_hard_positions, game),
            *(pool.submit(run_of, *run) for run in runs),
        ]:
            job.result()
        results = iter([pool.submit(measured, *run, seeds) for run in runs])
        rows = []
        for change in changes:
            thrown, scores = zip(*(next(results).result() for _ in seeds), strict=True)
            rows.append(
                [change, _spread(thrown, 1), "" if change == DEFAULT else _spread(scores, 2)]
            )
    print_table(["run", "hard positions thrown away %", "score against the defaults"], rows)


def _spread(values: tuple[float, ...], digits: int) -> str:
    return f"{statistics.fmean(values):.{digits}f} ± {statistics.stdev(values):.{digits}f}"


if __name__ == "__main__":
    tyro.cli(main)
