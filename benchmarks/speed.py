"""Measure us beside the peers, and print the tables in docs/speed.md. `make benchmark` runs it.

It takes about four minutes, and should have the machine to itself.
"""

import os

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
    path: str, peer: str, theirs: Workload, ours: dict[str, Workload], rounds: int
) -> list[str]:
    measured = rates({peer: theirs, **ours}, rounds)
    cells = [
        f"{measured[game]:,.0f} ({measured[game] / measured[peer]:.1f}×)" if game in ours else ""
        for game in GAMES
    ]
    return [path, peer, f"{measured[peer]:,.0f}", *cells]


def against_peers() -> None:
    rows = [
        compare(
            "AEC loop",
            "PettingZoo `connect_four`",
            workloads.aec_loop(peers.CONNECT_FOUR, 2_000),
            {game: workloads.aec_loop(workloads.IDS[game], 20_000) for game in GAMES},
            rounds=7,
        ),
        compare(
            "`State` loop",
            "OpenSpiel `dots_and_boxes` 5×5",
            peers.open_spiel_loop(20_000),
            {game: workloads.state_loop(game, 40_000) for game in GAMES},
            rounds=7,
        ),
        compare(
            "`BatchEnv`",
            "Pgx `connect_four`",
            peers.pgx_loop(200),
            {game: workloads.batch_loop(game, 640) for game in GAMES},
            rounds=7,
        ),
        compare(
            "PPO",
            "PettingZoo's SB3 tutorial",
            peers.tutorial_ppo(),
            {"otrio": engines.ppo_updates("otrio", 2)},
            rounds=3,
        ),
    ]
    print_table(["path", "peer", "its moves/s", "Otrio", "OSO 8×8"], rows)


def without_peers() -> None:
    paths = {
        "Gymnasium env, learner's steps/s": lambda game: workloads.gymnasium_loop(
            game, 2_000, None
        ),
        "native vector env of 1,024, learner's steps/s": lambda game: workloads.gymnasium_loop(
            game, 100, workloads.BATCH
        ),
        "minimax, nodes/s": engines.minimax_nodes,
    }
    rows = []
    for name, make in paths.items():
        measured = rates({game: make(game) for game in GAMES}, rounds=3)
        rows.append([name, *(f"{measured[game]:,.0f}" for game in GAMES)])
    rows += scaling.start_up(GAMES)
    os.sched_setaffinity(0, CORES)
    rows.append(["two processes of `BatchEnv`, against one", *map(scaling.second_process, GAMES)])
    rows.append(["two threads of `BatchEnv`, against one", *map(scaling.second_thread, GAMES)])
    rows.append(["PPO on two threads, against one", *map(scaling.second_torch_thread, GAMES)])
    print_table(["measure", "Otrio", "OSO 8×8"], rows)


if __name__ == "__main__":
    against_peers()
    scaling.sizes()
    without_peers()
