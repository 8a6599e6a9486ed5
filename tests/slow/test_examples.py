import runpy

import numpy as np
import pyspiel
import pytest
import torch

from osotrio.agents import evaluate, make_agent
from osotrio.envs import make_game
from support import ROOT


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


# Random play wins half of these games, and the interval's lower end must be well above that.
@pytest.mark.parametrize(
    ("name", "steps"), [("maskable_ppo", 16_000), ("tianshou_dqn", 3_000), ("torchrl_ppo", 1_500)]
)
@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using version")
def test_an_example_learns_to_beat_random(name, steps):
    trained = example(name)["train"](steps)
    agent = make_agent(trained, "otrio", derived_planes=True)
    assert evaluate(agent, "random", games=200).total.win_rate.low > 0.7


@pytest.mark.parametrize(
    ("game", "steps"), [("otrio:num_players=4", 250_000), ("oso:rows=4,cols=4", 200_000)]
)
def test_the_single_file_ppo_learns_with_four_seats_and_with_extra_turns(game, steps):
    agent = make_agent(example("selfplay_ppo")["train"](steps, game), game, derived_planes=True)
    assert evaluate(agent, "random", games=200).total.win_rate.low > 0.7


def test_the_single_file_alphazero_beats_greedy():
    game = "oso:rows=5,cols=5"
    trained = example("selfplay_alphazero")["train"](100_000, game)
    report = evaluate(make_agent(trained, game, derived_planes=True), "greedy", games=400)
    assert report.total.score.low > report.par


def test_its_targets_go_by_the_mover_in_a_game_with_an_extra_turn():
    state, history = make_game("oso:rows=1,cols=5").new_state(), []
    for move in ("Oa1", "Sb1", "Oc1", "Sd1", "Se1"):
        history.append((None, None, None, state.current_player))
        state.apply(state.game.parse_move(move))
    examples = example("selfplay_alphazero")["examples_from"](history, state)
    assert [each.margin for each in examples] == [1, -1, 1, 1, -1]
    assert [each.results.tolist() for each in examples] == [[n, -n] for n in (1, -1, 1, 1, -1)]


def test_the_ppos_advantages_follow_each_seat_through_extra_turns_and_endings():
    """Seat 0 scores and moves again, seat 1 ends the game, and another begins."""
    rewards = torch.tensor([[1.0, -1], [0, 0], [-3, 3], [0, 0]])[:, None]
    done = torch.tensor([False, False, True, False])[:, None]
    values = torch.zeros(5, 1, 2)
    values[3:] = torch.tensor([7.0, -7])
    found = example("selfplay_ppo")["advantages_by_seat"](rewards, values, done, gae_lambda=1)
    assert found[:, 0].tolist() == [[-2, 2], [-3, 3], [-3, 3], [0, 0]]


@pytest.mark.parametrize("game", ["otrio:num_players=3", "oso:rows=3,cols=4,reward=points"])
def test_openspiels_mcts_beats_random(game):
    agent = example("openspiel_mcts")["OpenSpielMcts"](game, simulations=100, seed=0)
    report = evaluate(agent, "random", games=48)
    assert report.total.mean_return.low > 0
    assert report.total.score.low > report.par


@pytest.mark.parametrize("game", ["otrio:num_players=4", "oso:rows=3,cols=4,reward=points"])
def test_the_adapter_passes_openspiels_own_check(game):
    adapted = example("openspiel_mcts")["SpielGame"](make_game(game))
    pyspiel.random_sim_test(adapted, num_sims=5, serialize=False, verbose=False)
    assert adapted.num_distinct_actions() == make_game(game).num_actions


def test_psro_grows_a_population_that_leaves_random_behind():
    assert len((ROOT / "examples" / "psro.py").read_text().splitlines()) < 100
    population, mixture = example("psro")["grow"](2, steps=80_000, games=20)
    assert list(population) == ["random", "response 1", "response 2"]
    assert mixture.sum() == pytest.approx(1)
    assert mixture[0] < 0.1


def test_its_meta_solver_finds_the_equilibrium_of_a_weighted_rock_paper_scissors():
    first = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])
    mixture = example("psro")["meta_solver"](np.stack([first, -first], axis=-1))
    assert mixture == pytest.approx([0.25, 0.5, 0.25], abs=0.03)
