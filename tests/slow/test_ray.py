import ipaddress
import json
import os
import secrets
import shutil
import signal
import socket
import time

import numpy as np
import psutil
import pytest

from osotrio.agents import read_records, tournament
from osotrio.agents.networks.building import new_model
from osotrio.agents.parallel.cluster import open_cluster
from osotrio.envs import InputError
from osotrio.train.alphazero.rollouts import ClusterGames
from osotrio.train.api import TrainConfig, fit, sweep
from osotrio.train.cli.main import main
from osotrio.train.trainer.plan import resolve
from support import DATA, ROOT
from support.networks import Regularized
from support.nodes import running_nodes
from support.runs import ROLLOUT, start_training, tiny, tiny_alphazero, tiny_with

# Ray leaves files and processes to the garbage collector, and announces its future defaults.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning",
    "ignore::pytest.PytestUnraisableExceptionWarning",
    "ignore::FutureWarning:ray",
)


@pytest.fixture(scope="module", autouse=True)
def own_token():
    """Or Ray would write one into the home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        yield


@pytest.fixture
def nodes(tmp_path_factory):
    with running_nodes(tmp_path_factory.mktemp("elsewhere")) as started:
        yield started


def metrics(folder):
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def test_a_tournament_is_the_same_on_ray_though_a_node_dies(nodes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    model = shutil.copytree(DATA / "format-1" / "otrio", tmp_path / "run")
    source = tmp_path / "own_agent.py"
    source.write_text(
        "import time\n"
        "def last(planes, mask):\n"
        "    time.sleep(0.01)\n"
        "    return mask.nonzero()[0][-1]\n"
    )
    agents = ["random", "minimax:depth=2", "run", "python:own_agent.last"]
    here = tournament(agents, games=40, workers=1)
    doomed, _ = nodes.add_worker(), nodes.add_worker()

    def lose_the_files_and_then_a_node(done, total):
        if done == 10:
            shutil.rmtree(model)
            source.unlink()
        if done == 60:
            nodes.kill(doomed)

    there = tournament(
        agents, games=40, ray=nodes.address, out="t", on_progress=lose_the_files_and_then_a_node
    )
    assert not doomed.any_processes_alive()
    assert (there.to_dict(), there.records) == (here.to_dict(), here.records)
    assert read_records("t/games.jsonl") == list(here.records)


def test_self_play_outlives_its_only_node_and_repeats_no_game(nodes):
    doomed, plan = nodes.add_worker(), resolve(tiny_alphazero(None, game="otrio:num_players=4"))[0]
    model = new_model(plan.game, plan.settings.architecture(plan.planes))
    with open_cluster(nodes.address, None, 1) as cluster:
        games = ClusterGames(plan.game, plan.settings, np.random.default_rng(0), "derived", cluster)
        rollouts = [games.play(model, bool) for _ in range(10)]
        nodes.kill(doomed)
        nodes.add_worker()
        rollouts += [games.play(model, bool) for _ in range(10)]
    played = [examples.states.tobytes() for rollout in rollouts for examples in rollout.examples]
    assert sum(rollout.games for rollout in rollouts[12:]) > 10
    assert len(set(played)) == len(played)


def test_training_outlives_a_node_and_its_driver(nodes, tmp_path):
    doomed, _ = nodes.add_worker(), nodes.add_worker()
    run, small = tmp_path / "run", fit(tiny_alphazero(tmp_path / "small"), quiet=True).folder
    flags = ["--config", small / "config.toml", "--minutes=10", "--checkpoint-seconds=0.2"]

    def wait_for_updates(driver, count):
        log = run / "metrics.jsonl"
        while not log.exists() or log.read_text().count("\n") < count:
            assert driver.poll() is None, driver.stderr.read()
            time.sleep(0.05)
        return log.read_text().count("\n")

    with start_training(*flags, "--out", run, "--ray", nodes.address) as driver:
        try:
            wait_for_updates(driver, 200)
            nodes.kill(doomed)
            seen = wait_for_updates(driver, wait_for_updates(driver, 0) + 100)
        finally:
            driver.kill()
    with start_training("--resume", run, "--ray", nodes.address) as driver:
        try:
            wait_for_updates(driver, seen + 100)
        finally:
            driver.send_signal(signal.SIGTERM)
        message = driver.communicate(timeout=60)[1]
    assert "resuming after" in message
    assert message.endswith(f"--resume {run} --ray {nodes.address}\n")
    steps = metrics(run)[-1]["steps"] + ROLLOUT
    fit(TrainConfig(resume=run, steps=steps), quiet=True)
    assert sorted({row["steps"] for row in metrics(run)}) == list(range(0, steps + 1, ROLLOUT))
    assert nodes.address not in (run / "config.toml").read_text()


def test_a_sweep_is_the_same_on_ray(nodes, tmp_path):
    nodes.add_worker()
    here, there = (
        sweep(tiny(tmp_path / name, checkpoint_seconds=1e-9, **place), seeds=2, quiet=True)
        for name, place in (("here", {"workers": 1}), ("there", {"ray": nodes.address}))
    )
    results = [each.to_dict() for each in (here, there)]
    assert all(each["rows"][0].pop("cpu_minutes")["mean"] > 0 for each in results)
    assert results[0] == results[1]
    for ours, theirs in zip(here.rows[0].folders, there.rows[0].folders, strict=True):
        model = "model.safetensors"
        assert (theirs / model).read_bytes() == (ours / model).read_bytes()
        assert len(list(theirs.rglob("*"))) == len(list(ours.rglob("[!.]*")))


def test_a_worker_with_another_version_is_named(nodes, tmp_path):
    package = tmp_path / "other" / "osotrio"
    shutil.copytree(ROOT / "package", package)
    for name in ("envs", "agents", "train"):
        shutil.copytree(ROOT / name, package / name, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "envs" / "__init__.py").write_text("raise SystemExit")
    nodes.add_worker(PYTHONPATH=str(package.parent))
    with pytest.raises(InputError, match=r"has osotrio .* install the same on every node"):
        tournament(["random", "greedy"], "otrio", ray=nodes.address, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("listens", "message"), [(False, "cannot reach Ray at"), (True, "cannot join Ray at")]
)
def test_an_address_without_ray_is_refused(listens, message, tmp_path, capsys):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        flags = ["--ray", f"127.0.0.1:{own.getsockname()[1]}", "--out", str(tmp_path / "out")]
        assert main(["train", "--algo", "alphazero", *flags]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_local_ray_keeps_to_loopback_and_ends_with_the_call():
    before = set(psutil.Process().children(recursive=True))
    with open_cluster("local", 1, 1) as cluster:
        cluster.submit("job", os.getpid)
        assert cluster.next_result()[1] != os.getpid()
        started = set(psutil.Process().children(recursive=True)) - before
        ends = [
            ipaddress.ip_address(end.ip.removeprefix("::ffff:"))
            for process in started
            for connection in process.net_connections()
            for end in (connection.laddr, connection.raddr)
            if end
        ]
        assert ends
        assert all(end.is_loopback for end in ends)
        assert not any("dashboard.py" in " ".join(process.cmdline()) for process in started)
    assert not psutil.wait_procs(started, timeout=30)[1]


def test_a_network_that_no_worker_could_import_plays_on_ray(nodes, tmp_path):
    class Local(Regularized):
        pass

    nodes.add_worker()
    settings = {"network": Local}
    config = tiny_with("alphazero", tmp_path, settings, planes="plain", ray=nodes.address)
    run = fit(config, quiet=True)
    assert metrics(run.folder)[-1]["worker_seconds"] > 0
    assert type(run.agent.model.network) is Local
