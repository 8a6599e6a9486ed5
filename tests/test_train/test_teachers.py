"""What AlphaZero learns from, and that its outputs say so."""

import csv
import dataclasses
import json
import shutil

import numpy as np
import pytest

from osotrio.agents.arena.report import Report
from osotrio.agents.networks.model_file import read_model
from osotrio.agents.networks.shipped import PRETRAINED_SIMULATIONS, SHIPPED, pretrained_path
from osotrio.envs import InputError, make_game
from osotrio.envs.core.header import PLACED
from osotrio.train.alphazero.self_play import SelfPlay
from osotrio.train.api import AlphaZeroSettings, TrainConfig, fit, sweep
from osotrio.train.cli.main import main
from osotrio.train.runs.metrics import read_rows
from osotrio.train.trainer.plan import resolve
from support import DATA, ROOT, SOME_VARIANTS
from support.runs import TINY, model_bytes, stopped_and_resumed, tiny_with

GRID, TEXTBOOK = "oso:rows=4,cols=4", ROOT / "configs" / "textbook.toml"


def brief(out, settings, **changes):
    return tiny_with("alphazero", out, settings, **{"game": GRID} | changes)


@pytest.mark.parametrize("game", [*SOME_VARIANTS, *PRETRAINED_SIMULATIONS])
def test_by_default_nothing_teaches(game):
    assert resolve(TrainConfig(game=game, algo="alphazero"))[0].agents_used == []


def test_without_the_solver_the_simulations_matter_on_a_tiny_grid(tmp_path):
    few, many = (
        fit(brief(tmp_path / str(count), {"simulations": count}), quiet=True) for count in (2, 40)
    )
    assert model_bytes(few) != model_bytes(many)
    assert few.to_dict()["solver_share"] == 0
    assert "exact solver" not in repr(few)
    rows = read_rows(few.folder / "metrics.jsonl")[1:]
    assert {row["solver_share"] for row in rows} == {0}


@pytest.mark.parametrize("workers", [1, 2])
def test_the_metrics_count_every_evaluation(tmp_path, workers):
    """No game ends, so each move asks for its root and two leaves, and the root again to thin."""
    settings = {"simulations": 2, "greedy_opening": 0}
    fit(brief(tmp_path, settings, game="oso", workers=workers, eval_games=0), quiet=True)
    rows = read_rows(tmp_path / "metrics.jsonl")[1:]
    assert [row["network_evaluations"] for row in rows] == [4 * row["steps"] for row in rows]


def test_the_solvers_share_is_in_every_output(tmp_path, capsys):
    run = stopped_and_resumed(brief(tmp_path / "run", {"solver_empties": 6, "easy_share": 1}))
    share = read_rows(run.folder / "metrics.jsonl")[-1]["solver_share"]
    assert 0.2 < share < 0.9
    stored = json.loads((run.folder / "evaluation.json").read_text())["solver_share"]
    assert stored == float(read_model(run.folder).history.solver_share)
    assert stored == pytest.approx(share, abs=1e-4)
    sentence = f"The exact solver gave {100 * stored:.3g}% of its training targets"
    assert main(["eval", str(run.folder), "--opponent=random", "--games=2"]) == 0
    assert sentence in capsys.readouterr().out
    assert sentence in repr(run)
    heir = fit(brief(tmp_path / "heir", {}, init=run.folder), quiet=True)
    assert "solver was a teacher of the model that it began from" in repr(heir)


def test_a_sweep_shows_the_share_and_needs_no_final_games(tmp_path):
    grid = {"alphazero.solver_empties": [0, 16]}
    results = sweep(brief(tmp_path, {}, eval_games=0, workers=1), seeds=2, grid=grid, quiet=True)
    assert "from the solver %" in repr(results)
    assert "baseline" not in repr(results)
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert (tmp_path / rows[3]["folder"]) == results.rows[1].folders[1]
    assert [row["seed"] for row in rows] == ["0", "1"] * 2
    assert [float(row["solver_share"] or 0) > 0 for row in rows] == [False, False, True, True]


def test_no_final_games(tmp_path):
    run = fit(tiny_with("ppo", tmp_path, {}, eval_games=0), quiet=True)
    assert (run.evaluation, run.grades) == ({}, ())
    assert json.loads((tmp_path / "evaluation.json").read_text())["results"] == []


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("spec", PRETRAINED_SIMULATIONS)
def test_the_shipped_models_own_up(name, spec):
    history = read_model(pretrained_path(make_game(spec), name)).history
    was_counted = name == "pretrained" and spec.startswith(("oso", "otrio:num_players=3"))
    was_taught = was_counted or "oso" in spec or (name != "pretrained-v1" and "colors" in spec)
    is_estimate = was_taught and not was_counted
    share = float(history.solver_share.lstrip("~") or 0)
    assert ("solver" in history.used_in_training) == (share > 0) == was_taught
    report = Report([]).with_history(history)
    assert report.to_dict().get("solver_share_is_estimate", False) == is_estimate
    assert ("The exact solver gave an estimated" in str(report)) == is_estimate
    assert ("The exact solver gave" in str(report)) == was_taught


def test_a_stored_run_that_never_counted_claims_no_share(tmp_path):
    folder = shutil.copytree(DATA / "release-65a8e3a" / "pool", tmp_path / "run")
    assert "solver" in read_model(folder).history.used_in_training
    steps = read_rows(folder / "metrics.jsonl")[-1]["steps"]
    run = fit(TrainConfig(resume=folder, steps=2 * steps), quiet=True)
    assert "The exact solver was a teacher of this agent" in repr(run)
    last = read_rows(folder / "metrics.jsonl")[-1]
    assert last["steps"] > steps
    assert not {"solver_share", "network_evaluations"} & last.keys()


@pytest.mark.parametrize("game", SOME_VARIANTS)
def test_the_textbook_trains_any_game_alike(tmp_path, game):
    small = AlphaZeroSettings(width=8, num_games=4, simulations=4, batch_size=16)
    config = TrainConfig(config=TEXTBOOK, game=game, alphazero=small, out=tmp_path, **TINY)
    own, otrios = (resolve(dataclasses.replace(config, game=each))[0] for each in (game, "otrio"))
    idle = dict.fromkeys(own.alphazero.without_effect(own.game))
    assert vars(own.alphazero) | idle == vars(otrios.alphazero) | idle
    fit(config, quiet=True)
    assert any("value_loss" in row for row in read_rows(tmp_path / "metrics.jsonl"))


def test_the_textbooks_targets_are_visits_and_results():
    small = AlphaZeroSettings(num_games=8, simulations=10, rollout_steps=18, network="mlp")
    plan, _ = resolve(TrainConfig(config=TEXTBOOK, alphazero=small))
    games = SelfPlay(plan.game, plan.alphazero, np.random.default_rng(0), plan.planes)
    played = games.play(lambda _, masks: (masks, np.full((len(masks), 2), 0.3)))
    states, policies, values, is_proven, _ = map(np.concatenate, zip(*played.examples, strict=True))
    assert (states[:, PLACED] == 0).sum() == played.games >= 8
    assert 10 * policies == pytest.approx(np.round(10 * policies), abs=0.01)
    assert set(values.flat) <= {-1, 0, 1}
    assert not is_proven.any()


def test_a_puct_run_resumes_to_the_same_model(tmp_path):
    whole, cut = (brief(tmp_path / name, {"search": "puct"}) for name in ("whole", "cut"))
    assert model_bytes(fit(whole, quiet=True)) == model_bytes(stopped_and_resumed(cut))


@pytest.mark.parametrize("name", ["symmetries", "shortcuts"])
def test_a_switch_changes_the_model(tmp_path, name):
    flags = ["--algo=alphazero", f"--game={GRID}", "--steps=2000", "--eval-games=0"]
    for word in ("true", "false"):
        own = [f"--alphazero.{name}", word, f"--out={tmp_path / word}", "--curve-games=0"]
        assert main(["train", "--quiet", *flags, *own]) == 0
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 2


def test_the_solver_cannot_teach_without_proofs():
    with pytest.raises(InputError, match="solver_empties needs shortcuts"):
        resolve(TrainConfig(config=TEXTBOOK, alphazero=AlphaZeroSettings(solver_empties=5)))
