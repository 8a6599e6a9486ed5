"""What a user gives takes effect or is refused, and none of it is read without a limit."""

import copy
import errno
import itertools
import os
import warnings
from multiprocessing.reduction import ForkingPickler

import gymnasium
import pettingzoo
import pytest
from gymnasium.envs.registration import EnvSpec
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from osotrio.agents import (
    Agent,
    GameRecord,
    Sb3VecEnv,
    can_force_win,
    evaluate,
    make_agent,
    tournament,
    write_records,
)
from osotrio.envs import BatchEnv, InputError, make_game
from osotrio.train.api import fit
from osotrio.train.cli.main import main
from support import positions_of
from support.runs import tiny

ID, OPTIONS = "osotrio/Oso-v0", {"rows": 4, "cols": 4}
GAME = make_game("oso", **OPTIONS)
START = GAME.parse_position("Oa1 Sb2", first_player=1)


def reset_sb3(options):
    env = Sb3VecEnv(GAME, 2)
    env.set_options(options)
    env.reset()


@pytest.mark.parametrize(
    "reset",
    [
        lambda options: pettingzoo.make("aec", ID, **OPTIONS).reset(options=options),
        lambda options: gymnasium.make(ID, **OPTIONS).reset(options=options),
        lambda options: gymnasium.make_vec(ID, 2, **OPTIONS).reset(options=options),
        reset_sb3,
    ],
)
def test_reset_refuses_what_is_meant_for_us_and_lets_a_wrappers_keys_pass(reset):
    reset({"difficulty": 3, 1: None})
    mistakes = {
        "starts": [START],
        "position": START,
        "State": "Oa1",
        "opponent": "greedy",
        "rows": 5,
    }
    for key, value in mistakes.items():
        with pytest.raises(InputError, match=f"reset has no option '{key}'"):
            reset({key: value})


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize("start", [START, GAME.parse_position(board=str(START))])
def test_a_spec_with_starts_goes_through_json(make, start):
    again = make(EnvSpec.from_json(make(ID, starts=[start], **OPTIONS).spec.to_json()))
    again.reset(seed=0)
    state = (
        again.get_attr("game_state")[0]
        if make is gymnasium.make_vec
        else again.unwrapped.game_state
    )
    assert (state.key(), state.moves) == (start.key(), start.moves)


class Endless(Agent):
    choose = None

    def act_many(self, states):
        return itertools.count()


@pytest.mark.parametrize(
    "call",
    [
        lambda: BatchEnv(GAME, 2, starts=itertools.repeat(START)),
        lambda: Sb3VecEnv(GAME, 2, starts=itertools.repeat(START)),
        lambda: Sb3VecEnv(GAME, 2, opponent=["random"] * 10**5),
        lambda: Sb3VecEnv(GAME, 2).get_attr("game", itertools.repeat(0)),
        lambda: Sb3VecEnv(GAME, 2).step(range(10**15)),
        lambda: evaluate("random", "random", GAME, openings=itertools.repeat(START)),
        lambda: evaluate(Endless(GAME, "endless"), "random"),
        lambda: make_agent("random", GAME).act_many(itertools.repeat(START)),
        lambda: make_agent("minimax:" + "," * 10**6, GAME),
        lambda: can_force_win(START, itertools.repeat(0)),
        lambda: write_records("games.jsonl", itertools.repeat(GameRecord.of(START))),
    ],
)
def test_what_never_ends_is_refused(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        call()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("eval random --game otrio --exploit --save -", "no standard stream"),
        ("play --save -", "no standard stream"),
        ("train --out -", "no standard stream"),
        ("sweep --out -", "no standard stream"),
        ("tournament random greedy --game otrio --out -", "no standard stream"),
        ("replay -", "no standard stream"),
        ("solve --game otrio:num_players=3 --value-only", "not for coalitions"),
        ("replay games.jsonl --step --json", "not both"),
    ],
)
def test_a_flag_that_would_do_something_else_is_refused(
    command, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_disk_that_cannot_lock_or_flush_still_keeps_others_out(code, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    def play(on_progress=None):
        settings = {"games": 2, "workers": 1, "out": tmp_path, "on_progress": on_progress}
        return tournament(["random", "greedy"], "otrio", **settings)

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr("os.fsync", refuse)
    with pytest.raises(InputError, match=r"another process is at work.*if it has died, delete"):
        play(lambda done, total: play())
    assert len(play().records) == len(play().records) == 2


def test_sb3_evaluates_by_the_games_own_returns(tmp_path):
    env = VecNormalize(Sb3VecEnv("otrio", 4), norm_obs=False)
    ours = fit(tiny(tmp_path, game=GAME.spec), quiet=True).model
    for model in (MaskablePPO("MultiInputPolicy", env, n_steps=16, seed=0), ours):
        with warnings.catch_warnings(action="error"):
            returns, _ = evaluate_policy(model, model.get_env(), 16, return_episode_rewards=True)
        assert set(returns) <= {-1, 0, 1}


def test_an_agent_reaches_a_worker_as_it_is_now():
    env, states = Sb3VecEnv(GAME, 1), positions_of(GAME)
    model = MaskablePPO("MultiInputPolicy", env, lambda _: 0.01, n_steps=8, batch_size=8, seed=0)
    agents = [
        make_agent(each, GAME) for each in (model, model.policy, lambda _, mask: mask.argmax())
    ]
    for agent in agents:
        model.learn(8)
        sent = ForkingPickler.loads(ForkingPickler.dumps(agent))
        assert (
            sent.act_many(states) == copy.deepcopy(agent).act_many(states) == agent.act_many(states)
        )
    assert not any(weight.is_shared() for weight in model.policy.parameters())
