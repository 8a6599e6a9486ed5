import math
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch

from osotrio.agents.networks.shipped import pretrained_path
from osotrio.agents.search.exact.positions import held_out_positions
from osotrio.envs import make_game
from osotrio.envs.core.observer import mover_planes
from osotrio.train.api import PpoSettings, TrainConfig, fit
from osotrio.train.cli.main import main
from osotrio.train.ppo.learner import PpoLearner
from osotrio.train.trainer.config import merge
from osotrio.train.trainer.plan import make_plan, resolve
from support.runs import (
    TINY_PPO,
    model_bytes,
    settings_for,
    stopped_and_resumed,
    tiny_flags,
    tiny_with,
)


def new_learner(planes="derived", **settings):
    game = make_game("otrio")
    return PpoLearner(
        game, settings_for("ppo", **TINY_PPO | settings), 0, torch.device("cpu"), planes=planes
    )


def bonus(barrier, logits):
    """What PPO takes for the entropy, where the third of three moves is illegal."""
    policy = new_learner(barrier=barrier).model.policy
    policy.features_extractor.network.forward = lambda planes: (logits[None], torch.zeros(1, 1))
    masks = torch.tensor([[1.0, 1.0, 0.0]])
    _, log_probs, total = policy.evaluate_actions(torch.zeros(1), torch.tensor([1]), masks)
    return log_probs, total, policy.entropy


def test_the_barrier_adds_the_legal_moves_mean_log_probability():
    # For 1/4 and 3/4, the entropy is 0.56234 and the mean log probability -0.83699.
    log_probs, total, entropy = bonus(2.0, torch.tensor([0.0, math.log(3), 9.0]))
    assert (log_probs.item(), entropy) == pytest.approx((-0.28768, 0.56234), abs=1e-5)
    assert total.item() == pytest.approx(0.56234 - 2 * 0.83699, abs=1e-4)


@pytest.mark.parametrize(("barrier", "pull"), [(0.0, 0.0), (2.0, 1.0)])
def test_the_barrier_still_pulls_on_a_move_that_entropy_has_given_up(barrier, pull):
    logits = torch.tensor([-30.0, 0.0, 0.0], requires_grad=True)
    bonus(barrier, logits)[1].sum().backward()
    assert logits.grad.tolist() == pytest.approx([pull, -pull, 0], abs=1e-6)


def minibatches_of(learner):
    """The observations of each gradient step in one update."""
    policy, batches = learner.model.policy, []
    evaluate = policy.evaluate_actions
    policy.evaluate_actions = lambda seen, *rest, **more: (
        batches.append(seen) or evaluate(seen, *rest, **more)
    )
    learner.update(remaining=1.0)
    return [batch.to(torch.int8).numpy() for batch in batches]


@pytest.mark.parametrize("planes", ["plain", "derived"])
def test_no_gradient_step_sees_a_graded_position_that_self_play_reached(planes):
    learner = new_learner(planes, num_games=4096, epochs=1)
    game, learned = learner.trained.game, np.concatenate(minibatches_of(learner))
    states = np.stack([state.array for state, _ in held_out_positions(game)])
    graded = {each.tobytes() for each in mover_planes(game, states, planes)}
    assert not graded.isdisjoint(
        each.tobytes() for each in learner.model.rollout_buffer.observations
    )
    assert graded.isdisjoint(each.tobytes() for each in learned)
    assert len(learned) > 8000


def test_a_rollout_of_graded_positions_alone_teaches_nothing():
    learner = new_learner()
    learner.model.rollout_buffer.trainable_rows = lambda observations: np.arange(1)
    assert (minibatches_of(learner), learner.steps) == ([], 64)


def test_minibatches_need_not_divide_the_rollout():
    sizes = list(map(len, minibatches_of(new_learner(minibatches=7, epochs=1))))
    assert (len(sizes), max(sizes) - min(sizes) <= 1) == (7, True)


def test_each_seat_samples_the_league_by_its_weights_and_keeps_its_agent():
    league = {
        "opponents": ["random", "greedy", "minimax", "self"],
        "opponent_weights": [5, 2, 0, 3],
    }
    settings = settings_for("ppo", **TINY_PPO | league | {"num_games": 4096, "past_share": 0})
    learner = PpoLearner(make_game("otrio:num_players=3"), settings, 0, torch.device("cpu"))
    seated = learner._env.batch.opponents.seated
    shares = np.array([0.5, 0.2, 0, 0.3])
    pairs = np.bincount(4 * seated[:, 0] + seated[:, 1], minlength=16) / len(seated)
    assert pairs == pytest.approx(np.outer(shares, shares).ravel(), abs=0.03)
    before = seated.copy()
    with learner._acting():
        assert (seated == before).all()


def test_a_weighted_league_resumes_to_the_same_model(tmp_path):
    def config(name):
        league = {"opponents": ["greedy", "self"], "opponent_weights": np.array([0.25, 0.75])}
        return tiny_with("ppo", tmp_path / name, league, game="otrio:num_players=3", eval_games=0)

    whole = fit(config("whole"), quiet=True)
    assert model_bytes(stopped_and_resumed(config("parts"))) == model_bytes(whole)
    stored = tomllib.loads((whole.folder / "config.toml").read_text())
    assert stored["ppo"]["opponent_weights"] == [0.25, 0.75]


def test_a_league_named_again_by_relative_paths_keeps_its_stored_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(pretrained_path(make_game("otrio")), "rival.safetensors")
    league = {"opponents": ["rival.safetensors", "self"]}
    fit(tiny_with("ppo", Path("run"), league | {"opponent_weights": [1, 3]}), quiet=True)
    plan, _ = resolve(TrainConfig(resume=Path("run"), ppo=PpoSettings(**league)))
    assert plan.ppo.opponent_weights == (1, 3)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("1", "needs one for each of the opponents: greedy, self"),
        ("0 0", "a weight above 0"),
        ("1 nan", "opponent_weights"),
        ("1 2 --ppo.opponent-weights 3 4", "once"),
    ],
)
def test_weights_that_do_not_fit_are_refused(weights, message, tmp_path, capsys):
    flags = f"--ppo.opponents greedy self --ppo.opponent-weights {weights}".split()
    assert main(["train", *tiny_flags(tmp_path), *flags]) == 2
    assert message in capsys.readouterr().err


def test_an_opponent_of_weight_0_is_not_said_to_be_used_and_weights_leave_with_their_league():
    stored = {"ppo.opponents": ("greedy", "random"), "ppo.opponent_weights": (0, 1)}
    assert make_plan(stored).agents_used == ["random"]
    replaced = make_plan(merge(stored, {"ppo.opponents": ("minimax", "random")}))
    assert (replaced.ppo.opponent_weights, replaced.agents_used) == (None, ["minimax", "random"])
