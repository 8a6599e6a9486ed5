import json

import numpy as np
import pytest
import torch

import support.tictactoe  # noqa: F401  (registers the game)
from osotrio.agents import evaluate, make_agent
from osotrio.agents.search.exact.positions import held_out_positions
from osotrio.agents.search.guided.results import SearchResult
from osotrio.envs import InputError, make_game
from osotrio.envs.core.header import PLACED
from osotrio.envs.core.observer import action_masks, encode
from osotrio.train.alphazero.learner import AlphaZeroLearner
from osotrio.train.alphazero.replay import Examples, Minibatch, ReplayBuffer
from osotrio.train.alphazero.self_play import SelfPlay
from osotrio.train.api import AlphaZeroSettings, PpoSettings, TrainConfig, fit
from osotrio.train.cli.main import main
from support import DATA, SOME_VARIANTS, random_game
from support.runs import ROLLOUT, settings_for, tiny_alphazero


def scripted(game, run, **settings):
    """Self-play from the empty board, whose search is the given function."""
    chosen = settings_for(
        "alphazero",
        **{"num_games": 1, "greedy_opening": 0, "simulations": 2, "easy_share": 1} | settings,
    )
    games = SelfPlay(game, chosen, np.random.default_rng(0), "derived")
    games.search.run = run
    return games


def targets_of(spec, moves, searched, proven, td_lambda):
    """Self-play on a script, in which search finds the given values for seat 0."""
    game = make_game(spec)
    script = iter(zip(moves.split(), searched, proven, strict=True))

    def run(batch, evaluate, explore):
        move, value, is_proven = next(script)
        policy = np.zeros(game.num_actions)
        rows = game.parse_move(move), policy, [value, -value], policy, bool(is_proven), True, False
        return SearchResult(*(np.array([row]) for row in rows))

    games = scripted(game, run, td_lambda=td_lambda, draw_value=-0.25, rollout_steps=len(searched))
    (examples,) = games.play(None).examples
    return game, examples


def test_value_targets_on_a_game_with_movers_a_b_a_a_b():
    spec, moves = "oso:rows=1,cols=5", "Oa1 Sb1 Oc1 Od1 Oe1"
    game, examples = targets_of(spec, moves, [0] * 5, [0] * 5, td_lambda=1)
    assert examples.states[:, 0].tolist() == [0, 1, 0, 0, 1]
    for row, movers_value in enumerate([1, -1, 1, 1, -1]):
        buffer = ReplayBuffer(game, 1)
        buffer.add(Examples(*(array[row : row + 1] for array in examples)))
        assert buffer.sample(1, 1, np.random.default_rng(0))[0].values.tolist() == [
            [movers_value, -movers_value]
        ]

    _, blended = targets_of(spec, moves, [0.5, -1, 0.25, 0, 0], [0, 1, 0, 0, 0], td_lambda=0.5)
    assert blended.values[:, 0].tolist() == [-0.25, -1, 0.25, 0.25, 0.5]


@pytest.mark.parametrize(
    ("is_proven", "agreement", "value", "share"),
    [
        (True, 1, 0, 0.25),
        (True, 0.5, 0, 1),
        (True, 1, 0.5, 1),
        (False, 1, 0, 0.25),
        (False, 0.5, 0, 0.75),
    ],
)
def test_positions_that_the_network_gets_right_are_thinned(is_proven, agreement, value, share):
    game, count = make_game("oso:rows=1,cols=3"), 400

    def run(batch, evaluate, explore):
        actions, flags = batch.states[:, PLACED], np.ones(count, np.bool_)
        policies, zeros = np.eye(6)[actions], np.zeros((count, 2))
        return SearchResult(actions, policies, zeros, policies, flags & is_proven, flags, ~flags)

    def network(planes, masks):
        policies = np.eye(6)[masks.argmax(1)] * agreement + np.eye(6)[masks.argmax(1) + 3] * (
            1 - agreement
        )
        return np.log(policies + 1e-20), np.full((count, 2), value)

    games = scripted(game, run, num_games=count, easy_share=0.25, rollout_steps=3)
    (kept,) = games.play(network).examples
    assert len(kept.states) / (3 * count) == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(("is_proven", "probability"), [(1, 3 / 27), (0, 1 / 27)])
def test_the_policy_loss_of_a_uniform_network_with_three_best_moves(is_proven, probability):
    game, settings = make_game("otrio"), settings_for("alphazero", network="mlp", width=8)
    learner = AlphaZeroLearner(game, settings, 0, torch.device("cpu"))
    for weight in learner.trained.network.parameters():
        weight.data.zero_()
    planes, policy = encode(game, game.new_state().array[None]), (np.arange(27) < 3)[None] / 3
    batch = Minibatch(planes, np.ones((1, 27)), policy, np.zeros((1, 2)), np.array([is_proven]))
    assert learner._learn(batch)[0].item() == pytest.approx(-np.log(probability))


def test_no_graded_position_or_image_of_one_enters_the_buffer():
    game = make_game("otrio:colors_per_player=2")
    independent = (DATA / "otrio-solved.jsonl").read_text().splitlines()
    games = [json.loads(line)["actions"] for line in independent]
    games += [state.moves for state, _ in held_out_positions(game)[::10]]
    states = [game.new_state() for _ in range(len(games) + 1)]
    for number, (state, moves) in enumerate(zip(states[1:], games, strict=True)):
        for move in moves:
            state.apply(game.symmetries()[number % 16].action(move))
    examples = Examples.zeros(game, len(states))
    examples.states[:] = [state.array for state in states]
    buffer = ReplayBuffer(game, 1000)
    buffer.add(examples)
    assert buffer.snapshot()["states"].tolist() == [game.new_state().array.tolist()]


def test_a_draw_is_worth_the_draw_value_to_both():
    _, examples = targets_of("oso:rows=1,cols=3", "Sa1 Sb1 Sc1", [0] * 3, [0] * 3, td_lambda=1)
    assert examples.values.tolist() == [[-0.25, -0.25]] * 3


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_a_symmetry_maps_planes_mask_and_policy_together(spec):
    game, rng = make_game(spec), np.random.default_rng(0)
    *_, (state, _) = list(random_game(game, seed=2))[:7]
    policy = (rng.random(game.num_actions) * state.action_mask()).astype(np.float16)
    buffer = ReplayBuffer(game, 1)
    buffer.add(Examples.zeros(game, 1)._replace(states=state.array[None], policies=policy[None]))
    expected = set()
    for symmetry in game.symmetries():
        image, moved = game.new_state(), np.zeros_like(policy, np.float32)
        for action in state.moves:
            image.apply(symmetry.action(action))
        moved[list(map(symmetry.action, range(game.num_actions)))] = policy
        arrays = (encode(game, image.array[None]), action_masks(game, image.array[None]), moved)
        expected.add(b"".join(array.tobytes() for array in arrays))
    drawn = {b"".join(array.tobytes() for array in each[:3]) for each in buffer.sample(1, 200, rng)}
    assert drawn == expected


@pytest.mark.parametrize("spec", SOME_VARIANTS)
def test_every_variant_trains_and_plays_with_and_without_search(spec, tmp_path):
    run = fit(tiny_alphazero(tmp_path, game=spec), quiet=True)
    state = run.agent.game.new_state(first_player=1)
    for options in ("simulations=0", "simulations=40,solver=false", "seconds=0.01", "solver=true"):
        agent = make_agent(f"{tmp_path}:{options}")
        assert evaluate(agent, "random", games=1, illegal="forfeit").total.forfeits == 0
        action, policy, values = agent.analyze(state)
        assert action in state.legal_actions()
        assert policy[state.legal_actions()].sum() == pytest.approx(1, abs=1e-4)
        assert len(values) == state.game.num_players
        assert (np.abs(values) <= 1).all() or state.game.pays_margin


def test_a_stopped_run_resumes_to_the_same_model(tmp_path, monkeypatch):
    settings = {"game": "oso:rows=4,cols=4", "steps": 12 * ROLLOUT, "checkpoint_seconds": 1e-6}
    fit(tiny_alphazero(tmp_path / "whole", **settings), quiet=True)
    update = AlphaZeroLearner.update

    def fail_late(learner, remaining):
        if learner.updates == 7:
            raise KeyboardInterrupt
        return update(learner, remaining)

    with monkeypatch.context() as patch:
        patch.setattr(AlphaZeroLearner, "update", fail_late)
        with pytest.raises(KeyboardInterrupt):
            fit(tiny_alphazero(tmp_path / "cut", **settings), quiet=True)
    with pytest.raises(InputError, match="this run has algo alphazero, not ppo"):
        fit(TrainConfig(resume=tmp_path / "cut", algo="ppo"))
    fit(TrainConfig(resume=tmp_path / "cut"), quiet=True)
    whole, cut = ((tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "cut"))
    assert whole == cut


def test_a_runs_checkpoints_enter_a_tournament(tmp_path, capsys):
    fit(tiny_alphazero(tmp_path / "run"), quiet=True)
    flags = [
        "--checkpoints",
        tmp_path / "run",
        "--games",
        2,
        "--workers",
        1,
        "--out",
        tmp_path / "games",
    ]
    assert main(["tournament", "random", "--json", *map(str, flags)]) == 0
    kept = [f"run@{update * ROLLOUT}" for update in range(1, 5)]
    assert json.loads(capsys.readouterr().out)["agents"] == ["random", *kept]


def test_a_miniature_run_learns_tic_tac_toe(tmp_path):
    settings = AlphaZeroSettings(
        width=64, num_games=128, simulations=16, greedy_opening=3, learning_rate=0.01, reuse=8
    )
    config = TrainConfig(
        game="tictactoe",
        algo="alphazero",
        steps=25_000,
        out=tmp_path,
        threads=1,
        eval_games=200,
        curve_games=0,
        alphazero=settings,
    )
    results = fit(config, quiet=True).evaluation
    assert results["random"].total.score.value > 0.88
    assert results["minimax"].total.draws > 120


def test_another_algos_setting_is_refused():
    with pytest.raises(InputError, match=r"ppo\.width has no effect, since it is for algo ppo"):
        fit(TrainConfig(algo="alphazero", ppo=PpoSettings(width=8)))


def test_a_seats_value_targets_stop_at_its_own_errors_and_run_through_the_others():
    """Every move is an error here, and each search gives all seats its own number."""
    game, numbers = make_game("otrio:num_players=3"), iter(np.arange(1, 28) / 32)

    def run(*_, **__):
        rows = 0, np.zeros(27), [next(numbers)] * 3, np.zeros(27), False, True, False
        return SearchResult(*(np.array([row]) for row in rows))

    games, found = scripted(game, run, error_rate=1, td_lambda=1, rollout_steps=1), []
    while not found:
        found = games.play(None).examples
    assert (32 * found[0].values[:3]).tolist() == [[1, 2, 3], [4, 2, 3], [4, 5, 3]]
