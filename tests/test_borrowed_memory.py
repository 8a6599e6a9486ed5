"""Compiled code checks nothing, so it may write only to memory that is its caller's alone."""

import gc
import pickle
import threading

import gymnasium
import numpy as np
import pytest
import torch

from osotrio.agents import Sb3VecEnv, make_agent
from osotrio.agents.networks.model import sample_states
from osotrio.envs import BatchEnv, InputError, make_game
from support import positions_of
from support.networks import Net


def test_a_list_of_moves_is_its_own_whatever_runs_while_it_is_made():
    """Making a list can start the garbage collector, and so any code, another thread's too."""
    game = make_game("otrio")
    mine, other = game.parse_position("Sa1"), game.parse_position("Mb2 La1 Sc3 Sb1")
    wanted, thresholds = mine.legal_actions(), gc.get_threshold()
    gc.callbacks.append(lambda *_: other.legal_actions())
    gc.set_threshold(1)
    try:
        lists = [mine.legal_actions() for _ in range(500)]
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
    assert lists == [wanted] * 500


def stepper(kind):
    """An environment under way, and a function that plays a move in it or in a copy."""
    settings = {"num_players": 3, "first_player": "alternate", "opponent": ["random", "minimax"]}
    if kind == "BatchEnv":
        env = BatchEnv("otrio", 4, first_player="alternate", opening_moves=1)
        env.reset(0)
        return env, lambda env: env.step([env.state(row).legal_actions()[0] for row in range(4)])
    if kind == "Sb3VecEnv":
        env = Sb3VecEnv("otrio", 4, **settings)
        env.reset()
        return env, lambda env: env.step(env.action_masks().argmax(axis=1))[:3]
    env = gymnasium.make_vec("osotrio/Otrio-v0", 4, **settings)
    if kind == "make":
        env = gymnasium.make("osotrio/Otrio-v0", **settings).unwrapped
    env.reset(seed=0)

    def step(env):
        result = env.step(env.action_masks().argmax(axis=-1))
        return env.reset() if result[2] is True else result

    return env, step


@pytest.mark.parametrize("kind", ["BatchEnv", "make", "make_vec", "Sb3VecEnv"])
def test_an_environment_over_lent_memory_plays_on_and_leaves_it_alone(kind):
    (env, step), buffers = stepper(kind), []
    pickled = pickle.dumps(env, 5, buffer_callback=buffers.append)
    lent = [bytes(buffer.raw()) for buffer in buffers]
    before, twin = [bytearray(each) for each in lent], pickle.loads(pickled, buffers=lent)
    for number in range(30):
        if number == 10 and kind != "BatchEnv":
            env.set_opponent("greedy")
            twin.set_opponent("greedy")
        np.testing.assert_equal(step(twin), step(env))
    assert lent == before


def test_what_a_caller_does_to_a_steps_arrays_stays_theirs():
    batch, plain = BatchEnv("oso", 4, copy=False), BatchEnv("oso", 4)
    plain.reset()
    for array in batch.reset():
        array.shape = array.size, 1
        array.flags.writeable = False
    np.testing.assert_equal(batch.step([0] * 4), plain.step([0] * 4))


def test_two_threads_that_step_one_batch_take_turns():
    batch = BatchEnv("oso:rows=26,cols=26", 512)
    batch.reset()
    refused = []

    def play():
        for action in range(50):
            try:
                batch.step(np.full(512, 676 + action))
            except InputError:
                refused.append(action)

    threads = [threading.Thread(target=play) for _ in range(2)]
    for method in ("start", "join"):
        for thread in threads:
            getattr(thread, method)()
    assert sorted(refused) == list(range(50))


@pytest.mark.parametrize(
    "change",
    [
        lambda weight: weight.mT.contiguous().mT,
        lambda weight: weight.repeat(1, 1, 2)[..., :96],
        torch.Tensor.double,
    ],
)
def test_weights_in_another_layout_or_type_give_the_same_outputs(change):
    model = make_agent("pretrained:simulations=0", "oso").model
    states = sample_states(model.game)
    usual = model.evaluate(states)
    model.network.update.data = change(model.network.update.data)
    for before, now in zip(usual, model.evaluate(states), strict=True):
        np.testing.assert_allclose(now, before, atol=1e-3)


def test_weights_of_another_size_never_reach_compiled_code():
    agent = make_agent("pretrained:simulations=0", "oso")
    agent.network.update.data = agent.network.update.data[:, :8].clone()
    with pytest.raises(InputError, match="update has shape"):
        agent.act(agent.game.new_state())


def test_outputs_that_go_wrong_in_some_batches_never_reach_the_search():
    class Short(Net):
        def forward(self, planes):
            return tuple(each[:1] if len(planes) == 2 else each for each in super().forward(planes))

    game = make_game("otrio")
    agent = make_agent(Short(game.observation_shape, 27, 2), game, simulations=32)
    with pytest.raises(InputError, match="gave shapes"):
        agent.act(positions_of(game)[0])
