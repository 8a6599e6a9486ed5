import contextlib
import csv
import json
import statistics
import subprocess
import sys
import time
import tomllib

import filelock
import psutil
import pytest

from osotrio.envs import InputError
from osotrio.train.api import TrainConfig, fit, sweep
from osotrio.train.cli.main import main
from osotrio.train.sweeps.grid import expand
from osotrio.train.trainer.config import given_values
from osotrio.train.util.settings import RECIPES
from support.runs import ROLLOUT, contents, tiny, tiny_flags


def test_a_grid_from_a_file_gives_the_mean_and_spread_of_ordinary_runs(tmp_path, capsys):
    config, out = tmp_path / "sweep.toml", tmp_path / "sweep"
    config.write_text("[sweep]\nseeds = [4, 7]\nppo.learning-rate = [0.001, 0.1]\n")
    flags = tiny_flags(out, config=config, workers=1, curve_games=2, checkpoint_seconds=1e-9)
    assert main(["sweep", "--json", *flags]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [row["setting"]["ppo.learning_rate"] for row in rows] == [0.001, 0.1]
    alone = [
        fit(TrainConfig(config=out / folder / "config.toml", out=tmp_path / folder), quiet=True)
        for folder in rows[1]["folders"]
    ]
    for run, folder in zip(alone, rows[1]["folders"], strict=True):
        model = "model.safetensors"
        assert (run.folder / model).read_bytes() == (out / folder / model).read_bytes()
    rates = [run.grades[0].total.blunder_rate.value for run in alone]
    _, _, first, row = csv.DictReader((out / "results.csv").read_text().splitlines())
    own = [(each["seed"], float(each["blunder_rate"])) for each in (first, row)]
    assert own == [("4", rates[0]), ("7", rates[1])]
    assert float(row["blunder_rate mean"]) == pytest.approx(statistics.mean(rates))
    assert float(row["blunder_rate deviation"]) == pytest.approx(statistics.stdev(rates))
    assert (out / "results.png").read_bytes().startswith(b"\x89PNG")


def test_it_skips_finished_runs_and_refuses_other_settings(tmp_path):
    sweep(tiny(tmp_path, workers=1), seeds=2, quiet=True)
    (tmp_path / "seed-1" / "evaluation.json").unlink()
    finished = {path: path.stat().st_mtime_ns for path in (tmp_path / "seed-0").iterdir()}
    results = sweep(TrainConfig(resume=tmp_path, workers=1), seeds=3, quiet=True)
    assert results.rows[0].seeds == (0, 1, 2)
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert sweep(tiny(tmp_path, workers=1), seeds=1, quiet=True) == results
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds a sweep with steps 256, not 64"):
        sweep(tiny(tmp_path, steps=ROLLOUT), quiet=True)
    assert contents(tmp_path) == before


def test_one_methods_settings_do_not_multiply_the_others_runs():
    grid = {"algo": ["ppo", "alphazero"], "ppo.width": [8, 16]}
    trials = expand(given_values(tiny(None)), grid, [0])
    assert [(trial.plan.algo, trial.plan.settings.width) for trial in trials] == [
        ("ppo", 8),
        ("ppo", 16),
        ("alphazero", 64),
    ]


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("sweep", "[sweep]\nminutes = 3", "must be a list of values"),
        ("sweep", "[sweep]\nppo.widht = [8]", "no option 'widht'"),
        ("sweep", "[sweep]\ngame = ['otrio', 'chess']", "the games are"),
        ("sweep", "[sweep]\nseed = [1, 2]", "give seeds"),
        ("sweep", "[sweep]\nwidth = [1, 2]", "as in ppo.width"),
        ("sweep", "[sweep]\nseeds = 600\nminutes = [1, 2]", "the limit is 1,000"),
        ("sweep", "sweep = 3", "a table of lists"),
        ("sweep", "ray = 'local'", "no file makes osotrio join a cluster"),
        ("train", "[sweep]\nseeds = 2", "give it to osotrio sweep"),
        ("train --ray local", "", "ray has no effect, since it is for algo alphazero"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(command, text, message, tmp_path, capsys):
    (tmp_path / "config.toml").write_text(text)
    flags = ["--config", str(tmp_path / "config.toml"), "--out", str(tmp_path / "out")]
    assert main([*command.split(), *flags]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_one_machine_never_imports_ray(tmp_path):
    program = f"""
import sys
from osotrio.train.cli.main import main
assert main(["sweep", "--seeds", "2", "--workers", "2", *{tiny_flags("sweep")}]) == 0
assert main(["tournament", "sweep/seed-0", "sweep/seed-1", "--games", "2", "--workers", "1"]) == 0
import osotrio.train.alphazero.learner
assert "ray" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_a_run_that_diverges_is_marked_and_the_others_go_on(tmp_path):
    config = tiny(tmp_path, game="oso:rows=3,cols=3", steps=40 * ROLLOUT, workers=1)
    grid = {"ppo.layers": [16], "ppo.learning_rate": [1, 0.001]}
    results = sweep(config, seeds=2, grid=grid, quiet=True)
    failed, fine = results.rows
    assert (failed.seeds, list(failed.failed), fine.seeds, fine.failed) == ((), [0, 1], (0, 1), {})
    assert "seed 1: training diverged" in repr(results)
    assert (
        "diverged" in json.loads((tmp_path / "results.json").read_text())["rows"][0]["failed"]["0"]
    )
    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    cells = [(row["seed"], row["failed"], "diverged" in row["error"]) for row in rows]
    assert cells == [("0", "2", True), ("1", "2", True), ("0", "0", False), ("1", "0", False)]


def test_a_sweep_without_one_finished_run_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"every run failed.*no device"):
        sweep(tiny(tmp_path, workers=1, device="abacus"), quiet=True)


def test_workers_die_with_a_killed_sweep(tmp_path):
    program = "import sys; from osotrio.train.cli.main import main; main()"
    flags = ["sweep", "--quiet", "--seeds=2", *tiny_flags(tmp_path, steps=10**9, workers=2)]
    with subprocess.Popen([sys.executable, "-c", program, *flags]) as process:
        while len(list(tmp_path.glob("*/model.safetensors"))) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children()
        process.kill()
    try:
        for seed in ("seed-0", "seed-1"):
            with filelock.FileLock(tmp_path / seed / ".lock", timeout=10):
                assert (tmp_path / seed / "checkpoint.safetensors").exists()
    finally:
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.terminate()


def test_a_new_value_takes_the_defaults_that_the_sweep_began_with(tmp_path, monkeypatch):
    config = tiny(tmp_path / "sweep", game="oso:rows=3,cols=3", workers=1)
    with monkeypatch.context() as patch:
        patch.setitem(RECIPES, "oso", RECIPES["oso"] | {"ppo.network": "conv", "ppo.entropy": 0.5})
        sweep(config, seeds=1, grid={"ppo.epochs": [1]}, quiet=True)
    sweep(config, seeds=1, grid={"ppo.epochs": [2]}, quiet=True)
    stored = [
        tomllib.loads(path.read_text())["ppo"]
        for path in sorted(tmp_path.glob("sweep/*/seed-0/config.toml"))
    ]
    assert [(each["epochs"], each["network"], each["entropy"]) for each in stored] == [
        (1, "conv", 0.5),
        (2, "conv", 0.5),
    ]
