"""Measure us beside the peers, and print the tables in docs/speed.md. `make benchmark` runs it.

It takes about four minutes, and should have the machine to itself.
"""

import os
from collections.abc import Callable

# Before any library counts the cores, since JAX and torch would use them all.
CORES = os.sched_getaffinity(0)
os.sched_setaffinity(0, {min(CORES)})

import engines  # noqa: E402
import peers  # noqa: E402
import scaling  # noqa: E402
import workloads  # noqa: E402
from timing import Workload, print_table, rates  # noqa: E402

GAMES = ("otrio", "oso")


def compare(
    path: str, peer: str, theirs: Workload, ours: Callable[[str], Workload], rounds: int = 7
) -> list[str]:
    measured = rates({peer: theirs} | {game: ours(game) for game in GAMES}, rounds)
    cells = [f"{measured[game]:,.0f} ({measured[game] / measured[peer]:.1f}×)" for game in GAMES]
    return [path, peer, f"{measured[peer]:,.0f}", *cells]


def against_peers() -> None:
    rows = [
        compare(
            "`gymnasium.make`",
            "Gymnasium `CartPole`",
            peers.cart_pole_loop(10_000),
            lambda game: workloads.gymnasium_loop(game, 10_000, None),
        ),
        compare(
            "`make_vec`, 8 games",
            "PufferLib Triple Triad",
            peers.puffer_loop(20_000, 8),
            lambda game: workloads.gymnasium_loop(game, 4_000, 8),
        ),
        compare(
            "`make_vec`, 1,024 games",
            "PufferLib Triple Triad",
            peers.puffer_loop(1_000, workloads.BATCH),
            lambda game: workloads.gymnasium_loop(game, 1_000, workloads.BATCH),
        ),
        compare(
            "the same with `copy=False`",
            "PufferLib Triple Triad",
            peers.puffer_loop(1_000, workloads.BATCH),
            lambda game: workloads.gymnasium_loop(game, 1_000, workloads.BATCH, copy=False),
        ),
        compare(
            "AEC loop",
            "PettingZoo `connect_four`",
            workloads.aec_loop(peers.CONNECT_FOUR, 2_000),
            lambda game: workloads.aec_loop(workloads.IDS[game], 20_000),
        ),
        compare(
            "`State` loop",
            "OpenSpiel `dots_and_boxes` 5×5",
            peers.open_spiel_loop(20_000),
            lambda game: workloads.state_loop(game, 40_000),
        ),
        compare(
            "your own search",
            "OpenSpiel `dots_and_boxes` 5×5",
            peers.open_spiel_search(60),
            lambda game: workloads.search_loop(game, {"otrio": 400, "oso": 64}[game]),
        ),
        compare(
            "`BatchEnv`",
            "Pgx `connect_four`",
            peers.pgx_loop(200),
            lambda game: workloads.batch_loop(game, 640),
        ),
        compare(
            "`Search`, simulations",
            "mctx on Pgx `connect_four`",
            peers.mctx_search(32),
            lambda game: engines.search_simulations(game, 32),
        ),
        compare(
            "PPO",
            "PettingZoo's SB3 tutorial",
            peers.tutorial_ppo(),
            lambda game: engines.ppo_updates(game, 2),
            rounds=3,
        ),
    ]
    print_table(["path", "peer", "its rate", "Otrio", "OSO 8×8"], rows)


def without_peers() -> None:
    paths: dict[str, Callable[[str], Workload]] = {
        "`BatchEnv` with derived planes, moves/s": lambda game: workloads.batch_loop(
            game, 128, derived_planes=True
        ),
        "minimax, nodes/s": engines.minimax_nodes,
    }
    rows = []
    for name, make in paths.items():
        measured = rates({game: make(game) for game in GAMES}, rounds=5)
        rows.append([name, *(f"{measured[game]:,.0f}" for game in GAMES)])
    print_table(["start-up", "Otrio", "OSO 8×8"], scaling.start_up(GAMES))
    os.sched_setaffinity(0, CORES)
    rows.append(["two processes of `BatchEnv`, against one", *map(scaling.second_process, GAMES)])
    rows.append(["two threads of `BatchEnv`, against one", *map(scaling.second_thread, GAMES)])
    print_table(["measure", "Otrio", "OSO 8×8"], rows)


if __name__ == "__main__":
    against_peers()
    scaling.sizes()
    without_peers()
