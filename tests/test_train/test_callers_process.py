"""A seed fixes the model, whatever the process has set or is doing, and whatever a network does."""

import contextlib
import functools
import math
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from osotrio.agents import evaluate, make_agent
from osotrio.envs import InputError, make_game
from osotrio.train.api import TrainingDiverged, fit
from support import positions_of
from support.networks import Net, Regularized
from support.runs import model_bytes, stopped_and_resumed, tiny_with

# ruff: noqa: NPY002

each_algo = pytest.mark.parametrize("algo", ["ppo", "alphazero"])


@contextlib.contextmanager
def setting(setter, value, usual):
    setter(value)
    try:
        yield
    finally:
        setter(usual)


def draw():
    return random.random() + np.random.random() + torch.rand(1).item()


@contextlib.contextmanager
def another_thread_drawing():
    def keep_drawing():
        while not stop.wait(1e-4):
            draw()

    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_drawing)
        try:
            yield
        finally:
            stop.set()


CALLERS = {
    "float64": lambda: setting(torch.set_default_dtype, torch.float64, torch.float32),
    "device": lambda: torch.device("meta"),
    "no_grad": torch.no_grad,
    "inference": torch.inference_mode,
    "autocast": lambda: torch.autocast("cpu"),
    "precision": lambda: setting(torch.set_float32_matmul_precision, "medium", "highest"),
    "no onednn": lambda: setting(
        functools.partial(setattr, torch.backends.mkldnn, "enabled"), False, True
    ),
    "deterministic": lambda: setting(torch.use_deterministic_algorithms, True, False),
    "threads": lambda: setting(torch.set_num_threads, 2, 1),
    "float errors": lambda: np.errstate(all="raise"),
    "bit generator": lambda: setting(
        np.random.set_bit_generator, np.random.PCG64(), np.random.MT19937()
    ),
    "drawing": another_thread_drawing,
}


def settings_now():
    return (
        *(torch.get_default_dtype(), torch.get_default_device(), torch.get_num_threads()),
        *(torch.is_grad_enabled(), torch.is_autocast_enabled("cpu"), np.geterr()),
        *(torch.backends.mkldnn.enabled, torch.backends.mkldnn.matmul.fp32_precision),
        np.random.get_bit_generator(),
    )


def trained(algo, out, settings, **arguments):
    config = tiny_with(algo, out, settings, game="oso:rows=4,cols=4", eval_games=2)
    return model_bytes(fit(config, quiet=True, **arguments))


@pytest.mark.parametrize(
    ("algo", "network"), [("ppo", "conv"), ("ppo", Net), ("alphazero", "lines")]
)
def test_no_setting_of_the_caller_changes_the_model(algo, network, tmp_path):
    usual = trained(algo, tmp_path / "usual", {"network": network})
    for name, caller in CALLERS.items():
        with caller():
            before = settings_now()
            assert trained(algo, tmp_path / name, {"network": network}) == usual, name
            assert settings_now() == before, name


@pytest.mark.parametrize(
    "spec", ["pretrained:simulations=8", "pretrained-v1:temperature=0.01,simulations=0"]
)
def test_no_setting_of_the_caller_changes_a_move(spec):
    states = positions_of(make_game("otrio:num_players=3"))
    usual = make_agent(spec, states[0].game, seed=0).act_many(states)
    for name, caller in CALLERS.items():
        with caller():
            assert make_agent(spec, states[0].game, seed=0).act_many(states) == usual, name


def test_a_users_module_plays_in_its_own_precision():
    game = make_game("otrio")
    module = Net(game.observation_shape, game.num_actions, 1).double()
    assert evaluate(module, "random", game, games=2).total.games == 2


class Noisy(Regularized):
    def forward(self, planes):
        return super().forward(planes + (draw() / 10 if self.training else 0))


def drawing_opponent(planes, mask):
    return np.flatnonzero(mask)[int(draw() * 1000) % mask.sum()]


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        ("ppo", {"opponents": [drawing_opponent]}),
        ("ppo", {"network": Noisy}),
        ("alphazero", {"network": Noisy}),
    ],
)
def test_a_users_code_may_draw_on_any_global_generator(algo, settings, tmp_path):
    def meddle(done, rows):
        draw()
        torch.set_grad_enabled(False)

    random.seed(5)
    usual = trained(algo, tmp_path / "usual", settings)
    assert random.random() == random.Random(5).random()
    assert trained(algo, tmp_path / "watched", settings, on_progress=meddle) == usual
    config = tiny_with(algo, tmp_path / "stopped", settings, game="oso:rows=4,cols=4")
    again = {algo: getattr(config, algo)}
    assert model_bytes(stopped_and_resumed(config, **again)) == usual
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda name: trained(algo, tmp_path / name, settings), "ab")) == {usual}


class Masking(Net):
    def __init__(self, *sizes, width, mask):
        super().__init__(*sizes, width)
        self.mask = mask

    def forward(self, planes):
        logits, values = super().forward(planes)
        return self.mask(logits, planes[..., 12:15].permute(0, 3, 1, 2).flatten(1) == 0), values


@each_algo
@pytest.mark.parametrize("low", [-1e8, torch.finfo().min, -math.inf])
def test_a_network_that_masks_its_logits_learns_as_if_it_did_not(algo, low, tmp_path):
    masking = functools.partial(Masking, mask=lambda logits, taken: logits.masked_fill(taken, low))
    runs = [
        fit(tiny_with(algo, tmp_path / name, {"network": network}, planes="plain"), quiet=True)
        for name, network in (("masking", masking), ("plain", Net))
    ]
    assert torch.equal(*(run.agent.model.network.policy.weight for run in runs))
    searching = make_agent(runs[0].folder, network=masking, simulations=4, solver=True)
    assert evaluate(searching, "random", games=4).total.games == 4


def test_a_mask_that_makes_nan_is_not_blamed_on_the_learning_rate(tmp_path):
    network = functools.partial(Masking, mask=lambda logits, taken: logits - math.inf * taken)
    with pytest.raises(InputError, match="masked_fill") as caught:
        fit(tiny_with("ppo", tmp_path, {"network": network}, planes="plain"), quiet=True)
    assert not isinstance(caught.value, TrainingDiverged)


class Keeping(Net):
    """Keeps a table that grows with the batch, and its last output."""

    table = torch.ones(0, 1)

    def forward(self, planes):
        if len(self.table) < len(planes):
            self.table = torch.ones(len(planes), 1)
        self.last, values = super().forward(planes)
        return self.last * self.table[: len(planes)], values


@each_algo
def test_a_network_that_keeps_tensors_can_learn_after_it_has_played(algo, tmp_path):
    workers = {"workers": 2} if algo == "alphazero" else {}
    run = fit(tiny_with(algo, tmp_path, {"network": Keeping}, **workers), quiet=True)
    network, game = run.agent.model.network, run.agent.game
    evaluate(make_agent(network, game, planes="derived"), "random", games=200)
    network.zero_grad()
    network(torch.ones(4, *game.derived_shape))[0].sum().backward()
    assert network.policy.bias.grad.tolist() == [4] * game.num_actions
