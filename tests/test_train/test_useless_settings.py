"""Settings that would do nothing, or would undo another, are refused."""

import shutil

import pytest

from osotrio.envs import InputError
from osotrio.train.api import TrainConfig, fit, sweep
from osotrio.train.runs.config_file import format_config
from osotrio.train.trainer.plan import resolve
from support import DATA, ROOT, SOME_VARIANTS
from support.runs import contents, model_bytes, tiny_with

GRID, THREE = "oso:rows=3,cols=4", "otrio:num_players=3"


@pytest.mark.parametrize(
    ("algo", "game", "others", "name", "value", "reason"),
    [
        ("alphazero", "oso:claims=manual", {}, "solver_empties", 20, ".* has no exact solver"),
        ("alphazero", THREE, {"search": "puct"}, "error_rate", 0.2, "search is puct"),
        ("alphazero", GRID, {"greedy_opening": 0}, "opening_samples", 5, "greedy_opening is 0"),
        ("alphazero", GRID, {"greedy_opening": 0}, "network_opening", 0.5, "greedy_opening is 0"),
        ("alphazero", GRID, {"greedy_opening": 0}, "symmetric_opening", 0.5, "greedy_opening is 0"),
        ("alphazero", GRID, {}, "endgame_share", 0.5, "solver_empties is 0"),
        ("alphazero", GRID, {"search": "puct"}, "considered", 5, "search is puct"),
        ("ppo", "otrio", {"discount": 0}, "gae_lambda", 0.5, "discount is 0"),
        ("ppo", "otrio", {}, "point_bonus", 0.5, "otrio has no points"),
        ("ppo", "otrio", {"entropy": 0}, "barrier", 5, "entropy is 0"),
        ("ppo", "otrio", {"epochs": 1, "minibatches": 1}, "clip_range", 0.5, "one gradient step"),
        ("ppo", "otrio", {"past_share": 0}, "pool_size", 5, "past_share is 0"),
        ("ppo", "otrio", {"opponents": "greedy"}, "past_share", 0.1, "self is not an opponent"),
    ],
)
def test_a_setting_without_effect(tmp_path, algo, game, others, name, value, reason):
    config = tiny_with(algo, tmp_path, others | {name: value}, game=game, steps=1)
    with pytest.raises(InputError, match=f"{algo}.{name} has no effect, since {reason}"):
        fit(config, quiet=True)
    assert contents(tmp_path) == {}


def test_the_solver_changes_a_run_between_two_sides(tmp_path):
    configs = (tiny_with("alphazero", tmp_path / str(n), {"solver_empties": n}) for n in (0, 25))
    assert len({model_bytes(fit(config, quiet=True)) for config in configs}) == 2


@pytest.mark.parametrize("algo", ["ppo", "alphazero"])
@pytest.mark.parametrize("game", [*SOME_VARIANTS, "oso:rows=26,cols=26"])
def test_a_runs_own_config_is_never_refused(tmp_path, game, algo):
    plan, _ = resolve(TrainConfig(game=game, algo=algo))
    (tmp_path / "config.toml").write_bytes(format_config(plan.stored_values()))
    assert resolve(TrainConfig(config=tmp_path / "config.toml"))[0] == plan


def test_no_shipped_or_stored_config_is_refused():
    paths = [*(ROOT / "configs").glob("*.toml"), *DATA.rglob("config.toml")]
    paths.remove(DATA / "release-65a8e3a" / "against-search" / "config.toml")  # See the next test.
    assert len({resolve(TrainConfig(config=path))[0].game for path in paths}) > 6


def test_a_stored_run_with_such_a_setting_still_resumes(tmp_path):
    folder = shutil.copytree(DATA / "release-65a8e3a" / "against-search", tmp_path / "run")
    with pytest.raises(InputError, match="past_share has no effect"):
        resolve(TrainConfig(config=folder / "config.toml"))
    assert fit(TrainConfig(resume=folder, steps=192), quiet=True).model.num_timesteps == 192
    with pytest.raises(InputError, match=r"alphazero\.reuse has no effect"):
        resolve(TrainConfig(resume=folder, alphazero={"reuse": 2}))


@pytest.mark.parametrize(
    ("given", "grid"),
    [
        ({}, {"ppo.point_bonus": [0, 0.2]}),
        ({}, {"alphazero.reuse": [1, 2]}),
        ({"point_bonus": 1}, {"game": ["otrio", THREE]}),
    ],
)
def test_a_sweep_is_refused_if_the_setting_does_nothing_in_any_run(tmp_path, given, grid):
    with pytest.raises(InputError, match="has no effect"):
        sweep(tiny_with("ppo", tmp_path, given), grid=grid, quiet=True)
    assert contents(tmp_path) == {}


def test_a_sweep_goes_ahead_if_it_does_something_in_one(tmp_path):
    config = tiny_with("ppo", tmp_path, {"point_bonus": 1}, steps=1, workers=1)
    rows = sweep(config, seeds=1, grid={"game": [GRID, "otrio"]}, quiet=True).rows
    assert [row.seeds for row in rows] == [(0,), (0,)]


def test_a_stored_config_that_imitated_says_that_it_no_longer_does(capsys):
    resolve(TrainConfig(config=DATA / "release-b840bfc" / "alphazero" / "config.toml"))
    assert "imitation_steps no longer exists" in capsys.readouterr().err


@pytest.mark.parametrize(("batch_size", "has_learned"), [(4096, False), (8, True)])
def test_a_budget_that_ends_before_any_learning(tmp_path, capsys, batch_size, has_learned):
    fit(
        tiny_with("alphazero", tmp_path, {"batch_size": batch_size}, game=GRID, steps=1), quiet=True
    )
    assert ("the budget ended before" not in capsys.readouterr().err) == has_learned
