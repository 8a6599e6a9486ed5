"""`osotrio compile`. What is compiled follows from what is called, so it tries everything once."""

import contextlib
import dataclasses
import importlib.util
import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

from osotrio.agents import can_force_win, exploit, make_agent, solve
from osotrio.agents.gym.vector import NativeVectorEnv
from osotrio.agents.parallel import WorkerCount, local_pool
from osotrio.envs import BatchEnv, IllegalMoveError, State, make_game
from osotrio.envs.compiler.cache import cache_folder
from osotrio.envs.core.game import after
from osotrio.train.api import AlphaZeroSettings, PpoSettings, TrainConfig, fit
from osotrio.train.cli.parsing import Quiet, parse
from osotrio.util import checked
from osotrio.util.machine import cores
from osotrio.util.progress import progress, say

_GAMES = ("oso:rows=3,cols=3", "otrio")  # All of a game's variants run the same code.


@dataclasses.dataclass(frozen=True)
class CompileArguments:
    """Compile both games for this kind of processor, so that no later start has to."""

    workers: int | None = None
    """The most cores to use. By default all."""
    quiet: Quiet = False


def run(arguments: Sequence[str]) -> None:
    given = parse(CompileArguments, "compile", arguments)
    count = checked("workers", given.workers, WorkerCount | None) or cores()
    cache_folder().mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=cache_folder()).close()  # Elsewhere, a cache is optional.
    in_torch = [_alphazero, _ppo, _best_response] if importlib.util.find_spec("torch") else []
    waiting = list(itertools.product([_pretrained, *in_torch, _baselines, _environments], _GAMES))
    total = len(waiting)
    with local_pool(min(count, total)) as pool, progress("compiling") as task:
        for done in range(total):
            while waiting and len(pool) < pool.size:
                pool.submit(None, *waiting.pop(0))
            task.update(done / total)
            pool.next_result()
    say(f"The compiled code is in {cache_folder()}")


def _environments(spec: str) -> None:
    batch = BatchEnv(spec, 2, derived_planes=True, opening_moves=1)
    batch.reset()
    with contextlib.suppress(IllegalMoveError):
        batch.step([-1, -1])
    envs = NativeVectorEnv(spec, 2, opponent="minimax", seat=1, derived_planes=True)
    envs.step(envs.reset()[0]["action_mask"].argmax(axis=1))
    _ending(spec).observation(0, derived_planes=True)


def _baselines(spec: str) -> None:
    state = _ending(spec)
    for name in ("random", "mcts", "expert", "perfect"):
        make_agent(name, spec).act(state)
    solve(state)
    if state.game.coalition_solver:
        can_force_win(_ending(f"{spec}:num_players=3"), [0])


def _best_response(spec: str) -> None:
    for name in ("greedy", "pretrained:simulations=0"):
        exploit(name, spec, seconds=0.1)


def _pretrained(spec: str) -> None:
    for solver in (True, False):
        make_agent("pretrained", spec, simulations=2, solver=solver).act(_ending(spec))


def _alphazero(spec: str) -> None:
    for empties in (0, 4):
        settings = AlphaZeroSettings(
            num_games=2, rollout_steps=20, batch_size=2, easy_share=1, solver_empties=empties
        )
        _train(TrainConfig(spec, "alphazero", alphazero=settings))


def _ppo(spec: str) -> None:
    _train(TrainConfig(spec, ppo=PpoSettings(num_games=8)))


def _train(config: TrainConfig) -> None:
    with tempfile.TemporaryDirectory() as folder:
        brief = {"steps": 1, "eval_games": 0, "curve_games": 0, "workers": 1, "out": Path(folder)}
        fit(dataclasses.replace(config, **brief), quiet=True)  # type: ignore[arg-type]


def _ending(spec: str) -> State:
    """The last position of a game, which any solver settles at once."""
    state = make_game(spec).new_state()
    while not (following := after(state, state.legal_actions()[0])).is_over:
        state = following
    return state
