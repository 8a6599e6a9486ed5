import json
import signal
import tomllib

import numpy as np
import pytest
import torch
from matplotlib.image import imread
from sb3_contrib import MaskablePPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import support.tictactoe  # noqa: F401  (registers the game)
from osotrio.agents import evaluate, grade, make_agent
from osotrio.envs import BatchEnv, make_game
from osotrio.envs.aec import AecEnv
from osotrio.train.api import PpoSettings, TrainConfig, fit
from support import SOME_VARIANTS
from support.runs import ROLLOUT, tiny


def test_a_run_folder_holds_everything(tmp_path):
    run = fit(tiny(tmp_path, curve_games=2), quiet=True)
    config = tomllib.loads((tmp_path / "config.toml").read_text())
    assert (config["game"], config["ppo"]["width"], config["ppo"]["epochs"]) == ("otrio", 8, 2)
    rows = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    steps = [update * ROLLOUT for update in range(5)]
    assert [row["steps"] for row in rows] == steps
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("score/minimax")] == steps
    assert imread(tmp_path / "learning_curve.png").std() > 0
    saved = json.loads((tmp_path / "evaluation.json").read_text())["results"]
    assert [result["opponent"] for result in saved] == ["random", "greedy", "minimax"]
    assert saved[1] == evaluate(tmp_path, "greedy", games=4).to_dict()
    assert saved[1] == run.evaluation["greedy"].to_dict()
    grades = json.loads((tmp_path / "evaluation.json").read_text())["grades"]
    assert grades[0] == grade(tmp_path).to_dict() == run.grades[0].to_dict()


def test_the_sb3_model_is_the_agent_and_can_go_on(tmp_path):
    run = fit(tiny(tmp_path), quiet=True)
    assert isinstance(run.model, MaskablePPO)
    env = run.model.get_env()
    planes = env.reset()
    actions, _ = run.model.predict(planes, action_masks=env.action_masks(), deterministic=True)
    states = env.get_attr("game_state")
    assert actions.tolist() == make_agent(tmp_path).act_many(states)
    assert run.model.learn(ROLLOUT).num_timesteps == ROLLOUT


@pytest.mark.parametrize("spec", [*SOME_VARIANTS[1:], "oso:rows=3,cols=1"])
def test_every_variant_trains(tmp_path, spec):
    run = fit(tiny(tmp_path, game=spec), quiet=True)
    assert make_agent(tmp_path).game == make_game(spec)
    assert all(weight.isfinite().all() for weight in run.model.policy.parameters())


def test_the_seed_decides_the_model(tmp_path):
    def model(name, seed, **changes):
        fit(tiny(tmp_path / name, seed=seed, **changes), quiet=True)
        return (tmp_path / name / "model.safetensors").read_bytes()

    assert model("a", 1) == model("b", 1, curve_games=2) != model("c", 2)


def test_minutes_end_a_run(tmp_path):
    run = fit(tiny(tmp_path, steps=10**9, minutes=1e-6), quiet=True)
    assert run.model.num_timesteps == ROLLOUT


def test_the_callers_generators_threads_and_handlers_are_given_back(tmp_path):
    def process_state():
        generators = np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
        return generators, torch.get_num_threads(), signal.getsignal(signal.SIGINT)

    before = process_state()
    fit(tiny(tmp_path, threads=3), quiet=True)
    make_agent(tmp_path)
    assert process_state() == before


def short_run(out, game, steps, **ppo):
    settings = PpoSettings(num_games=128, rollout_steps=8, minibatches=8, **ppo)
    config = TrainConfig(
        game=game, steps=steps, out=out, threads=1, eval_games=200, curve_games=100, ppo=settings
    )
    return fit(config, quiet=True)


@pytest.mark.parametrize(
    ("game", "steps", "ppo"),
    [
        ("otrio", 60_000, {"width": 64}),
        ("oso:rows=5,cols=5", 40_000, {"width": 8, "learning_rate": 0.01}),
    ],
)
def test_a_short_run_really_learns(tmp_path, game, steps, ppo):
    run = short_run(tmp_path, game, steps, **ppo)
    untrained = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[0])
    assert run.evaluation["random"].total.score.value > 0.95
    assert run.evaluation["greedy"].total.score.value > 0.35
    assert run.evaluation["random"].total.score.value > untrained["score/random"] + 0.1


def test_tic_tac_toe_plays_searches_and_trains(tmp_path):
    env = AecEnv("tictactoe")
    env.reset()
    batch = BatchEnv("tictactoe", 1)
    batch.reset()
    for action in (0, 3, 1, 4, 2):
        env.step(action)
        step = batch.step([action])
    assert list(env.rewards.values()) == step.rewards[0].tolist() == [1, -1]
    assert evaluate("minimax", "minimax", "tictactoe", games=20).total.draws == 20
    run = short_run(tmp_path, "tictactoe", 80_000, width=64, learning_rate=0.01)
    assert run.evaluation["random"].total.score.value > 0.85


def test_the_sb3_model_and_its_policy_save_and_load(tmp_path):
    model = fit(tiny(tmp_path / "run"), quiet=True).model
    observations = model.get_env().reset()
    for saved in (model, model.policy):
        saved.save(tmp_path / "saved")
        loaded = type(saved).load(tmp_path / "saved", device="cpu")
        actions = (each.predict(observations, deterministic=True)[0] for each in (saved, loaded))
        assert np.array_equal(*actions)
        assert getattr(loaded, "policy", loaded).barrier == model.policy.barrier
