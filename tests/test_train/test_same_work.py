"""A model, a run or a sweep goes on only with the code, weights and arguments that it had."""

import dataclasses
import functools
import shutil

import numpy as np
import pytest
import torch
from torch import nn

from osotrio.agents import make_agent
from osotrio.envs import InputError
from osotrio.train.api import PpoSettings, TrainConfig, fit, sweep
from support import positions_of
from support.networks import Net
from support.runs import ROLLOUT, contents, tiny, tiny_with

GAME = "oso:rows=3,cols=3"


def network_with(activation=nn.Tanh, dropout=0.0):
    """The class as a notebook's cell defines it, each time under the same name."""

    class Mine(Net):
        def __init__(self, *sizes, activation=activation):
            super().__init__(*sizes)
            self.trunk[2] = nn.Sequential(activation(), nn.Dropout(dropout))

    return Mine


def frozen(network):
    network.trunk.requires_grad_(False)
    return network


def with_network(network, out, **changes):
    return tiny_with("ppo", out, {"network": network, "width": None}, game=GAME, **changes)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    network = functools.partial(network_with(nn.ReLU), activation=nn.Tanh)
    return fit(with_network(network, tmp_path_factory.mktemp("run")), quiet=True)


def test_a_model_loads_into_whatever_computes_the_same(run):
    states = positions_of(run.agent.game)
    for network in (
        network_with(nn.Tanh),
        lambda *sizes: network_with(nn.ReLU)(*sizes, activation=nn.Tanh),
        lambda *sizes: nn.Sequential(network_with(nn.Tanh)(*sizes)),
    ):
        assert make_agent(run.folder, network=network).act_many(states) == run.agent.act_many(
            states
        )


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Softsign])
def test_a_model_is_refused_by_a_class_that_computes_otherwise(run, activation, tmp_path):
    with pytest.raises(InputError, match="computes other outputs"):
        make_agent(run.folder, network=network_with(activation))
    with pytest.raises(InputError, match="computes other outputs"):
        fit(with_network(network_with(activation), tmp_path, init=run.folder), quiet=True)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (network_with(nn.ReLU), "other outputs from the same weights"),
        (network_with(dropout=0.5), "other outputs or gradients in training"),
        (lambda *sizes: frozen(network_with()(*sizes)), "or gradients"),
        (functools.partial(Net, width=5), "has shape"),
        (network_with(), None),
    ],
)
def test_a_run_resumes_only_with_a_network_that_computes_the_same(run, network, cause, tmp_path):
    folder = shutil.copytree(run.folder, tmp_path / "run")
    config = TrainConfig(resume=folder, steps=5 * ROLLOUT, ppo=PpoSettings(network=network))
    if cause is None:
        assert fit(config, quiet=True).model.num_timesteps == 5 * ROLLOUT
        return
    before = contents(folder)
    with pytest.raises(InputError, match=cause):
        fit(config, quiet=True)
    assert contents(folder) == before


def opponent_at(place):
    return lambda planes, mask: mask.nonzero()[0][place]


def test_a_run_resumes_only_against_the_same_opponent(tmp_path):
    def resume(place):
        settings = PpoSettings(opponents=[opponent_at(place)])
        return fit(TrainConfig(resume=tmp_path, steps=5 * ROLLOUT, ppo=settings), quiet=True)

    fit(tiny_with("ppo", tmp_path, {"opponents": [opponent_at(0)]}, game=GAME), quiet=True)
    with pytest.raises(InputError, match="opponent 1 has changed"):
        resume(-1)
    assert resume(0).model.num_timesteps == 5 * ROLLOUT


@pytest.mark.parametrize("source", ["the network", "opponent 1", "the init", "a model file"])
def test_a_sweep_neither_repeats_nor_extends_the_results_of_another(source, tmp_path):
    base, out = tmp_path / "base", tmp_path / "sweep"

    def config(edition):
        shutil.rmtree(base, ignore_errors=True)
        fit(tiny(base, game=GAME, seed=edition), quiet=True)
        return {
            "the network": with_network(network_with([nn.Tanh, nn.ReLU][edition]), out),
            "opponent 1": tiny_with("ppo", out, {"opponents": [opponent_at(-edition)]}, game=GAME),
            "the init": tiny(out, game=GAME, init=base),
            "a model file": tiny_with("ppo", out, {"opponents": [base]}, game=GAME),
        }[source]

    def run(config, seeds):
        return sweep(dataclasses.replace(config, workers=1), seeds=seeds, quiet=True)

    first, changed = run(config(0), 1), config(1)
    for seeds in (1, 2):
        with pytest.raises(InputError, match="has changed since"):
            run(changed, seeds)
    assert run(TrainConfig(resume=out), 1) == first
    assert run(config(0), 2).rows[0].seeds == (0, 1)


def test_a_sweep_does_not_average_a_run_that_was_trained_on_by_hand(tmp_path):
    sweep(tiny(tmp_path, game=GAME, workers=1), seeds=2, quiet=True)
    fit(TrainConfig(resume=tmp_path / "seed-1", steps=6 * ROLLOUT), quiet=True)
    with pytest.raises(InputError, match=r"seed-1 is no longer .* steps 384, not 256"):
        sweep(TrainConfig(resume=tmp_path, workers=1), quiet=True)


def test_an_argument_is_not_named_by_its_address(tmp_path):
    def network():
        return functools.partial(network_with(), activation=lambda: nn.Tanh())

    first, second = network(), network()
    results = [sweep(with_network(each, tmp_path, workers=1), seeds=1) for each in (first, second)]
    assert results[0] == results[1]


def test_a_random_constant_is_made_again_from_the_seed(tmp_path):
    class Projecting(Net):
        def __init__(self, *sizes):
            super().__init__(*sizes)
            self.offsets = torch.randn(sizes[1])

        def forward(self, planes):
            logits, values = super().forward(planes)
            return logits + self.offsets, values

    run = fit(with_network(Projecting, tmp_path, seed=1), quiet=True)
    loaded = make_agent(tmp_path, network=Projecting)
    assert torch.equal(loaded.model.network.offsets, run.agent.model.network.offsets)


def test_a_network_with_its_own_noise_is_still_told_from_another(tmp_path):
    class Noisy(network_with()):
        rng = np.random.default_rng(0)

        def forward(self, planes):
            return super().forward(
                planes + torch.tensor(self.rng.normal(0, 1e-3, planes.shape)).float()
            )

    fit(with_network(Noisy, tmp_path), quiet=True)
    assert make_agent(tmp_path, network=Noisy).game.spec == GAME
    with pytest.raises(InputError, match="computes other outputs"):
        make_agent(tmp_path, network=network_with(nn.ReLU))
