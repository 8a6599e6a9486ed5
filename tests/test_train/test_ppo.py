import dataclasses
import math

import pytest
import torch

from osotrio.envs import make_game
from osotrio.train.alphazero.settings import AlphaZeroSettings, ResolvedAlphaZero
from osotrio.train.ppo.learner import PpoLearner
from osotrio.train.ppo.settings import PpoSettings, ResolvedPpo, resolve_settings
from support.runs import TINY_PPO


def new_learner(**settings):
    game = make_game("otrio")
    return PpoLearner(game, resolve_settings(TINY_PPO | settings, game), 0, torch.device("cpu"))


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


@pytest.mark.parametrize(
    ("given", "resolved"), [(PpoSettings, ResolvedPpo), (AlphaZeroSettings, ResolvedAlphaZero)]
)
def test_every_setting_has_a_resolved_value(given, resolved):
    assert list(dataclasses.asdict(given())) == list(dataclasses.asdict(resolved()))
