"""A head and two workers, each at an address of its own. Each test runs this file among them."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from osotrio.agents import read_records, tournament
from osotrio.train.api import fit
from support import DATA, ROOT, hosts
from support.runs import ROLLOUT, tiny_alphazero


def play_a_tournament(fail):
    """By the command, whose JSON must stay whole while Ray reports the loss."""
    agents = ["random", "minimax:depth=2", "mcts:simulations=300", "run"]
    shutil.copytree(DATA / "format-1" / "otrio", "run")
    here, records = tournament(agents, games=60, workers=1), Path("there/games.jsonl")
    command = [Path(sys.executable).with_name("osotrio"), "tournament", *agents, "--games=60"]
    flags = ["--json", "--out=there", f"--ray={hosts.ADDRESS}"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE) as driver:
        while not records.exists() or (played := records.read_text().count("\n")) < 60:
            assert driver.poll() is None
            time.sleep(0.01)
        fail()
        assert played < len(here.records)
        assert json.load(driver.stdout) == json.loads(here.as_json())
    assert read_records(records) == list(here.records)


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
    if not (isolation := hosts.isolation()):
        assert not os.environ.get("OSOTRIO_REQUIRE_NAMESPACES"), "no namespace can be made"
        pytest.skip("it needs network namespaces, and iproute2")
    settings = {"RAY_AUTH_TOKEN": secrets.token_hex(), "PYTHONPATH": str(ROOT / "tests")}
    command = [*isolation, sys.executable, __file__, fault]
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
