"""Settings that are valid but do nothing, or do harm, are pointed out."""

import dataclasses

import pytest

from osotrio.train.api import TrainConfig, fit, sweep
from osotrio.train.trainer.cautions import warn_about
from osotrio.train.trainer.config import resolve
from osotrio.train.util.progress import Display
from support import ROOT
from support.runs import model_bytes, tiny, tiny_alphazero, tiny_with

GRID, THREE = "oso:rows=3,cols=4", "otrio:num_players=3"


@pytest.mark.parametrize(
    ("algo", "game", "others", "name", "value", "reason"),
    [
        ("alphazero", THREE, {}, "solver_empties", 20, f"{THREE} has no exact solver"),
        ("alphazero", THREE, {}, "solver_visits", 99, f"{THREE} has no exact solver"),
        ("alphazero", GRID, {"solver_empties": 0}, "solver_visits", 99, "solver_empties is 0"),
        ("alphazero", GRID, {"solver_visits": 0}, "solver_empties", 5, "solver_visits is 0"),
        ("alphazero", GRID, {"opening_moves": 0}, "opening_draws", 5, "opening_moves is 0"),
        ("ppo", "otrio", {}, "point_bonus", 0.5, "otrio has no points"),
        ("ppo", "otrio", {"entropy": 0}, "barrier", 5, "entropy is 0"),
        ("ppo", "otrio", {"past_share": 0}, "pool_size", 5, "past_share is 0"),
        ("ppo", "otrio", {"opponents": "greedy"}, "past_share", 0.1, "self is not an opponent"),
    ],
)
def test_a_setting_without_effect(tmp_path, capsys, algo, game, others, name, value, reason):
    config = tiny_with(algo, tmp_path, others | {name: value}, game=game, steps=1)
    fit(config, quiet=True)
    assert f"Warning: {algo}.{name} has no effect, since {reason}\n" in capsys.readouterr().err


def test_the_solver_does_nothing_for_three_players_and_something_for_two(tmp_path):
    def is_same(game):
        configs = (
            tiny_with("alphazero", tmp_path / f"{len(game)}-{n}", {"solver_empties": n}, game=game)
            for n in (0, 25)
        )
        return len({model_bytes(fit(config, quiet=True)) for config in configs}) == 1

    assert (is_same(THREE), is_same("otrio")) == (True, False)


def test_defaults_and_shipped_configs_get_no_warning(capsys):
    games = ("otrio", THREE, "otrio:colors_per_player=2", "oso", "oso:reward=points")
    configs = [TrainConfig(game=game, algo=algo) for game in games for algo in ("ppo", "alphazero")]
    configs += [TrainConfig(config=path) for path in (ROOT / "configs").glob("o*.toml")]
    assert len(configs) == 16
    warn_about(resolve(config)[0] for config in configs)
    assert capsys.readouterr().err == ""


def test_a_sweep_warns_once(tmp_path, capsys):
    sweep(tiny(tmp_path, steps=1), grid={"ppo.point_bonus": [0.1, 0.2]}, quiet=True)
    assert capsys.readouterr().err.count("point_bonus has no effect") == 1


def test_imitation_from_a_config_file_would_undo_the_first_weights(capsys):
    config = TrainConfig(config=ROOT / "configs" / "oso.toml", init="pretrained")
    warn_about([resolve(config)[0]])
    assert "imitating greedy undoes what pretrained has learned" in capsys.readouterr().err
    warn_about([resolve(dataclasses.replace(config, config=None, game="oso", algo="alphazero"))[0]])
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(("steps", "has_learned"), [(1, False), (256, True)])
def test_a_budget_that_ends_before_any_learning(tmp_path, capsys, steps, has_learned):
    fit(tiny_alphazero(tmp_path, game=GRID, steps=steps, workers=2), quiet=True)
    assert ("the budget ended before" not in capsys.readouterr().err) == has_learned


def test_no_time_is_forecast_before_any_progress(capsys, monkeypatch):
    monkeypatch.setattr("osotrio.train.util.progress.PATIENCE_SECONDS", 0)
    with Display(quiet=False).task("training") as show:
        show(0.0, "0 moves")
    assert capsys.readouterr().err == "training   0%  0 moves\n"
