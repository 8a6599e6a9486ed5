import collections

import numpy as np
import pytest
import torch

from osotrio.agents import Search, make_agent
from osotrio.agents.networks.architecture import Architecture
from osotrio.agents.networks.building import new_model
from osotrio.agents.networks.finite import NotFiniteError
from osotrio.agents.networks.lines.graph import LIVE_LINES, Graph, build_graph
from osotrio.agents.networks.lines.search import LinesSearch
from osotrio.agents.networks.model_file import encode_model
from osotrio.agents.search.guided.search import SolverHelp
from osotrio.envs import InputError, State, make_game
from osotrio.envs.compiler import entry_point
from osotrio.envs.core.game import after
from osotrio.envs.core.observer import action_masks, mover_planes
from osotrio.envs.oso.board import SPOILED, letters_short, list_words
from osotrio.envs.otrio.rules import FREE, RINGS
from osotrio.envs.otrio.tactics import open_lines
from osotrio.util.threads import workers
from support import SOME_VARIANTS, random_game

WITH_LINES = [
    spec for spec in (*SOME_VARIANTS, "oso", "oso:rows=26,cols=26") if "manual" not in spec
]
each_planes = pytest.mark.parametrize("planes", ["plain", "derived"])
compiled_build_graph = entry_point(build_graph)


def stirred(spec, planes="derived", width=32, draw_value=0.0):
    """A model whose weights all differ from their first values, which for many are 0."""
    torch.manual_seed(0)
    model = new_model(make_game(spec), Architecture("lines", width, 2, draw_value, planes))
    for weight in model.network.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    return model


def states_of(game, seed=0):
    """About 20 along a game, the last with the game over."""
    played = list(random_game(game, seed))
    arrays = [state.array for state, _ in played[:: len(played) // 20 + 1]]
    return np.stack([*arrays, after(*played[-1]).array])


def graph_of(game, array, planes):
    lines = game.lines(planes == "derived")
    graph = Graph.allocate(lines)
    compiled_build_graph(lines, mover_planes(game, array[None], planes).ravel(), graph)
    count = graph.counts[LIVE_LINES]
    return graph._replace(end_starts=graph.end_starts[: count + 1], kinds=graph.kinds[:count])


@each_planes
@pytest.mark.parametrize("spec", ["oso:rows=5,cols=4", "oso:rows=5,cols=5,diagonals=true"])
def test_osos_live_lines_are_the_words_that_can_be_completed(spec, planes):
    game = make_game(spec)
    for array in states_of(game):
        words = (word.cells for word in list_words(game.rules))
        lacking = [letters_short(array, middle, last - middle) for _, middle, last in words]
        expected = [count for count in lacking if count not in (0, SPOILED)]
        assert np.diff(graph_of(game, array, planes).end_starts).tolist() == expected


@each_planes
@pytest.mark.parametrize(
    "spec", ["otrio:colors_per_player=2", "otrio:num_players=3,ban_center=true"]
)
def test_otrios_live_lines_are_those_open_to_each_colour(spec, planes):
    game = make_game(spec)
    for seed in range(5):
        for state, _ in random_game(game, seed):
            array = state.array
            by_color = collections.Counter(graph_of(game, array, planes).kinds // 3)
            rings = array[RINGS : RINGS + game.rules.num_colors]
            expected = [open_lines(each, array[FREE]) for each in rings]
            assert sorted(by_color.values()) == sorted(filter(None, expected))


@each_planes
@pytest.mark.parametrize("spec", WITH_LINES)
@pytest.mark.parametrize(("width", "draw_value"), [(12, 0.0), (16, None), (24, 0.0), (48, 0.0)])
def test_the_compiled_network_gives_torchs_outputs_and_gradients(spec, planes, width, draw_value):
    model = stirred(spec, planes, width, draw_value)
    seen = torch.from_numpy(mover_planes(model.game, states_of(model.game), planes))
    results = []
    for forward in (model.differentiable, model.network):
        logits, values = forward(seen)
        loss = logits.sin().sum() + values.cos().sum()
        results.append([logits, values, *torch.autograd.grad(loss, model.network.parameters())])
    for found, wanted in zip(*results, strict=True):
        assert (found - wanted).norm() < 2e-3 * wanted.norm()
    assert min(logits.std(), values.std()) > 0.003
    played = model.forward()(seen.numpy())
    expected = logits, values if draw_value is None else values.tanh()
    for found, wanted in zip(played, expected, strict=True):
        np.testing.assert_allclose(found, wanted.detach(), rtol=1e-4, atol=1e-4)


def test_the_module_never_reads_a_devices_data():
    model = stirred("oso:rows=4,cols=5")
    seen = torch.from_numpy(mover_planes(model.game, states_of(model.game), "derived")).float()
    model.network.to("meta")  # Its tensors have no data, so a trip to the CPU would raise.
    logits, values = model.differentiable(seen.to("meta"))
    (logits.sum() + values.sum()).backward()
    assert all(weight.grad.is_meta for weight in model.network.parameters())


@each_planes
@pytest.mark.parametrize("algorithm", ["gumbel", "puct"])
@pytest.mark.parametrize("spec", ["oso:rows=4,cols=5", "otrio:num_players=3"])
def test_the_search_with_the_network_inside_is_the_public_search(spec, algorithm, planes):
    model = stirred(spec, planes)
    states = [State(model.game, array) for array in states_of(model.game)[:-1]]
    public, inside = (kind(spec, 20, algorithm, planes, seed=1) for kind in (Search, LinesSearch))
    with workers(3):
        found = [search.run(states, model.evaluator(), explore=True) for search in (public, inside)]
    np.testing.assert_equal(*found)
    assert inside.evaluations == public.evaluations > len(states)


def test_what_the_solver_settles_does_not_depend_on_the_positions_before():
    model = stirred("oso:rows=4,cols=4")
    states = [State(model.game, array) for array in states_of(model.game)[:-1]] * 2
    search = LinesSearch(model.game, 8, planes="derived", _solver=SolverHelp(0, 300, True))
    found = search.run(states, model.evaluator())
    assert 0 < found.is_proven.mean() < 1
    np.testing.assert_equal(*zip(*(np.split(each, 2) for each in found), strict=True))


def test_compiled_outputs_ignore_the_batch_and_follow_the_weights():
    model = stirred("oso")
    states = states_of(model.game)
    together = model.evaluate(states)[0]
    assert together.tolist() == [model.evaluate(each[None])[0][0].tolist() for each in states]
    frozen = model.frozen()
    model.network.stem.data += 0.1
    assert not np.allclose(model.evaluate(states)[0], together)
    assert frozen.evaluate(states)[0].tolist() == together.tolist()
    model.network.send.data[1, 0, 0] = torch.nan
    with pytest.raises(NotFiniteError, match="outputs"):
        model.evaluate(states)
    with pytest.raises(NotFiniteError, match="outputs"):
        LinesSearch("oso", 4, planes="derived").run([model.game.new_state()], model.evaluator())


@pytest.mark.parametrize("spec", ["oso:rows=4,cols=4", "otrio:num_players=3"])
def test_gradients_match_finite_differences(spec):
    model = stirred(spec, width=8)
    planes = torch.from_numpy(mover_planes(model.game, states_of(model.game), "derived"))

    def loss():
        logits, values = model.differentiable(planes)
        return logits.double().sin().sum() + values.double().sum()

    loss().backward()
    for name, weight in model.network.named_parameters():
        step, losses = 1e-3 * weight.grad / weight.grad.norm(), []
        for sign in (1, -2, 1):
            weight.data += sign * step
            losses.append(loss().item())
        slope = (losses[0] - losses[1]) / 2e-3
        assert slope == pytest.approx(weight.grad.norm().item(), rel=0.05), name


@pytest.mark.parametrize("spec", ["oso:rows=5,cols=5,diagonals=true", "otrio:colors_per_player=2"])
def test_a_mirrored_position_gets_the_mirrored_policy(spec):
    model = stirred(spec)
    *_, (state, _) = list(random_game(model.game, seed=1))[:5]
    moves = state.moves[:4]
    outputs = []
    for symmetry in model.game.symmetries():
        image = model.game.new_state()
        for action in moves:
            image.apply(symmetry.action(action))
        outputs.append(model.policy_and_values(image.array[None]))
        np.testing.assert_allclose(outputs[-1][0], symmetry.policy(outputs[0][0]), atol=1e-5)
        np.testing.assert_allclose(outputs[-1][1], outputs[0][1], atol=1e-5)


def test_passes_do_not_split_their_probability():
    model = stirred("oso:rows=1,cols=9")
    array = model.game.parse_position("Sb1 Sc1 Se1 Sf1 Oh1").array[None]
    policy = model.policy_and_values(array)[0][0]
    passes = [model.game.parse_move(move) for move in ("Oa1", "Sa1", "Od1", "Sd1", "Oi1")]
    assert action_masks(model.game, array)[0, passes].all()
    assert policy[passes[0]] > 0.999 * policy[passes].sum() > 0


def test_one_model_file_plays_every_grid(tmp_path):
    path = tmp_path / "model.safetensors"
    path.write_bytes(encode_model(stirred("oso:rows=4,cols=4")))
    for spec in ("oso:rows=1,cols=3", "oso", "oso:rows=26,cols=13"):
        agent = make_agent(path, spec, simulations=8, solver=False)
        state = agent.game.new_state()
        assert agent.act(state) in state.legal_actions()


def test_a_variant_without_lines_is_refused():
    with pytest.raises(InputError, match="lines network cannot play oso:claims=manual"):
        stirred("oso:claims=manual")
