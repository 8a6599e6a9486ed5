"""`Search` and `agent.network`, as a researcher's own code uses them."""

import pickle

import numpy as np
import pytest
import torch
from torch import nn

from osotrio.agents import Search, make_agent
from osotrio.agents.networks.architecture import DEFAULT_SIZES, Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.players.trained import PolicyAgent
from osotrio.envs import BatchEnv, InputError, make_game
from support import SOME_VARIANTS, random_game

ALGORITHMS = pytest.mark.parametrize("algorithm", ["gumbel", "puct"])


def opinionated(game):
    """An evaluator whose outputs depend on the position alone, and a list of its batches."""
    batches = []

    def evaluate(observations, masks):
        batches.append((observations, masks))
        flat = observations.reshape(len(masks), -1)
        code = (flat * np.arange(flat.shape[1]) ** 2).sum(axis=1, keepdims=True)
        logits = np.where(masks, np.sin(code * np.arange(game.num_actions)), -np.inf)
        return logits, np.sin(code + np.arange(game.num_players)) / 2

    return evaluate, batches


def states_of(game):
    return [state.clone() for state, _ in random_game(game, seed=1)]


@ALGORITHMS
@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_positions_share_only_the_calls(spec, algorithm):
    game = make_game(spec)
    states, (evaluate, batches) = states_of(game), opinionated(game)
    keys, search = [state.key() for state in states], Search(spec, 20, algorithm)
    found = search.run(states, evaluate)
    assert len(batches) <= 21
    assert search.evaluations == sum(len(masks) for _, masks in batches)
    assert [state.key() for state in states] == keys
    masks = np.stack([state.action_mask() for state in states])
    assert masks[np.arange(len(states)), found.actions].all()
    assert not (found.policies + found.visits)[masks == 0].any()
    assert found.policies.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert (found.visits.sum(axis=1) == 20).all()
    for row, state in enumerate(states):
        alone = search.run([state], evaluate)
        assert all((own[0] == each[row]).all() for own, each in zip(alone, found, strict=True))


@pytest.mark.parametrize("planes", ["plain", "derived", "both"])
def test_the_evaluator_gets_what_a_batch_shows(planes):
    batch = BatchEnv("oso:rows=4,cols=5", 6, opening_moves=5, derived_planes=True)
    step, (evaluate, batches) = batch.reset(seed=0), opinionated(batch.game)
    Search(batch.game, 1, planes=planes).run(batch, evaluate)
    plain = batch.game.observation_shape[-1]
    shown = {"plain": slice(plain), "derived": slice(plain, None), "both": slice(None)}[planes]
    assert batches[0][0].tolist() == step.observation[..., shown].tolist()
    assert batches[0][1].tolist() == step.action_mask.tolist()


def test_values_come_from_the_mover_on_and_go_by_absolute_seat():
    game = make_game("otrio:num_players=4")
    values = [0.1, 0.2, 0.3, -0.6]
    found = Search(game, 0).run([game.new_state(1)], lambda _, masks: (masks, [values]))
    assert found.values[0] == pytest.approx([-0.6, 0.1, 0.2, 0.3])


@ALGORITHMS
def test_only_explore_uses_the_seed(algorithm):
    game = make_game("otrio")
    states, (evaluate, _) = [game.new_state()] * 16, opinionated(game)

    def visits(seed, explore):
        search = pickle.loads(pickle.dumps(Search(game, 16, algorithm, seed=seed)))
        return search.run(states, evaluate, explore).visits.tolist()

    assert visits(0, False) == visits(1, False) != visits(0, True)
    assert visits(0, True) == visits(0, True) != visits(1, True)


def test_no_positions_need_no_evaluation():
    assert Search("oso", 8).run([], lambda *_: 1 / 0, explore=True).policies.shape == (0, 128)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"simulations": -1}, "simulations must be"),
        ({"simulations": 10**8, "game": "oso:rows=26,cols=26"}, "would take .* GiB"),
        ({"algorithm": "uct"}, "algorithm must be"),
        ({"planes": "all"}, "planes must be"),
        ({"seed": -1}, "seed must be"),
        ({"c_puct": 2}, "c_puct has no effect with algorithm gumbel"),
        ({"algorithm": "puct", "considered": 4}, "considered has no effect with algorithm puct"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Search(**{"game": "otrio", "simulations": 4} | arguments)


def test_bad_positions_are_refused():
    game = make_game("otrio")
    for positions, message in [
        (game.new_state(), "must be a list of States or a BatchEnv"),
        ([game.new_state(), 3], r"positions\[1\] must be a State"),
        ([game.parse_position("Sa1 La3 Sb1 Lb3 Sc1")], r"positions\[0\] .* is over"),
        ([make_game("oso").new_state()], "made for otrio, not for oso"),
    ]:
        with pytest.raises(InputError, match=message):
            Search(game, 4).run(positions, opinionated(game)[0])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.zeros((1, 27)), r"must return \(logits, values\)"),
        ((np.zeros((1, 27)), np.zeros(1)), r"values of shape \(1,\), not \(1, 27\) and \(1, 2\)"),
        ((np.zeros((2, 27)), np.zeros((2, 2))), r"logits of shape \(2, 27\)"),
        ((np.full((1, 27), np.nan), np.zeros((1, 2))), "a logit of nan"),
        ((np.zeros((1, 27)), [[0, -3]]), "a value of -3"),
        ((np.zeros((1, 27)), [[0, np.nan]]), "a value of nan"),
    ],
)
def test_a_bad_answer_is_refused_and_the_search_still_works(answer, message):
    search = Search("otrio", 4)
    states = [search.game.new_state()]
    with pytest.raises(InputError, match=message):
        search.run(states, lambda *_: answer)
    assert search.run(states, opinionated(search.game)[0]).visits.sum() == 4


class Counting(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.answer, self.batches = opinionated(game)
        self.num_actions = game.num_actions

    def forward(self, planes):
        masks = np.ones((len(planes), self.num_actions))
        return tuple(torch.tensor(each).float() for each in self.answer(planes.numpy(), masks))


@pytest.mark.parametrize("options", [{}, {"solver": True}, {"temperature": 1e-9}])
def test_a_searching_agent_batches_its_leaves_and_plays_as_it_does_alone(options):
    batch = BatchEnv("oso:rows=5,cols=6", 32, opening_moves=8)
    batch.reset(seed=0)
    states, network = [batch.state(row) for row in range(32)], Counting(batch.game)
    agent = make_agent(network, batch.game, seed=0, simulations=16, **options)
    assert agent.network is network
    alone = [agent.act(state) for state in states]
    for together in (lambda: agent.act_many(states), lambda: agent.act_batch(batch).tolist()):
        network.batches.clear()
        assert together() == alone
        # With the solver, the network also ranks the moves of each proven draw or loss.
        assert len(network.batches) <= 17 + 32 * ("solver" in options)


def test_the_frozen_agent_searches_as_ever_under_any_name():
    agent = make_agent("pretrained-v1:simulations=16,solver=false", "oso")
    agent.name = "rung"
    copy, states = pickle.loads(pickle.dumps(agent)), states_of(agent.game)[::4]
    assert copy.name == "rung"
    assert copy.act_many(states) == [agent.act(state) for state in states]


def test_an_agents_network_gives_its_policy():
    agent = make_agent("pretrained:simulations=0", "oso")
    state = agent.game.parse_position("Oa1 Sc3")
    planes = state.observation(0, derived_planes=True)[..., agent.game.observation_shape[-1] :]
    logits, _ = agent.network(torch.tensor(planes[None]).float())
    policy = logits[0].masked_fill(torch.tensor(state.action_mask()) == 0, -torch.inf).softmax(0)
    assert policy.tolist() == pytest.approx(agent.analyze(state).policy, abs=1e-5)
    assert agent.planes == "derived"
    with pytest.raises(InputError, match=r"reads planes of shape \(8, 8, 21\), not \(8, 8, 6\)"):
        agent.network(torch.tensor(state.observation(0)[None]).float())
    assert not hasattr(make_agent("greedy", "oso"), "network")


@pytest.mark.parametrize("name", DEFAULT_SIZES)
def test_torch_exports_every_network(name):
    game = make_game("oso:rows=4,cols=4")
    network = PolicyAgent(new_model(game, Architecture(name, 16, 2, 0.0), 0), name).network
    planes, any_batch = torch.rand(5, *game.derived_shape), [{0: torch.export.Dim.DYNAMIC}]
    exported = torch.export.export(network, (planes[:2],), dynamic_shapes=any_batch)
    torch.testing.assert_close(exported.module()(planes), network(planes))
