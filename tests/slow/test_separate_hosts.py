"""A head and two workers, each at an address of its own. Each test runs this file among them."""

import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from osotrio.agents import tournament
from osotrio.train.api import fit
from support import DATA, ROOT, hosts
from support.runs import ROLLOUT, tiny_alphazero


def play_a_tournament(fail):
    agents = ["random", "minimax:depth=2", "mcts:simulations=300", "run"]
    shutil.copytree(DATA / "format-1" / "otrio", "run")
    here = tournament(agents, games=60, workers=1)
    faults = [fail]

    def on_progress(done, total):
        if done >= total // 6 and faults:
            faults.pop()()

    there = tournament(agents, games=60, ray=hosts.ADDRESS, on_progress=on_progress)
    assert not faults
    assert (there.to_dict(), there.records) == (here.to_dict(), here.records)


def train_by_self_play(fail, then):
    """Long enough that the lost worker's share has to be played elsewhere."""
    import ray

    rows_at_death = []

    def on_progress(done, rows):
        if len(rows) == 20:
            fail()
        if len(rows) > 20 and not rows_at_death and ray.cluster_resources()["CPU"] == 1:
            rows_at_death.append(len(rows))
            then()
        if rows_at_death and len(rows) == rows_at_death[0] + 100:
            assert [row["steps"] for row in rows] == list(range(0, len(rows) * ROLLOUT, ROLLOUT))
            assert ray.available_resources().get("CPU", 0) == 0
            raise StopIteration

    config = tiny_alphazero(Path("trained"), steps=10**9, ray=hosts.ADDRESS)
    with pytest.raises(StopIteration):
        fit(config, quiet=True, on_progress=on_progress)


@pytest.mark.parametrize("fault", ["kill", "cut_link"])
def test_a_tournament_and_self_play_outlive_a_host(fault, tmp_path):
    if not hosts.can_be_made():
        assert not os.environ.get("OSOTRIO_REQUIRE_NAMESPACES"), "no namespace can be made"
        pytest.skip("it needs user and network namespaces, and iproute2")
    settings = {"RAY_AUTH_TOKEN": secrets.token_hex(), "PYTHONPATH": str(ROOT / "tests")}
    command = [*hosts.ISOLATED, sys.executable, __file__, fault]
    with (tmp_path / "log").open("w") as log:
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | settings, stdout=log, stderr=log, timeout=400
        )
    assert done.returncode == 0, (tmp_path / "log").read_text()


if __name__ == "__main__":
    hosts.start_head()
    first, second = hosts.Worker(1), hosts.Worker(2)
    play_a_tournament(getattr(first, sys.argv[1]))
    first.mend_link()
    hosts.Worker(3)
    train_by_self_play(getattr(second, sys.argv[1]), then=lambda: hosts.Worker(4))
