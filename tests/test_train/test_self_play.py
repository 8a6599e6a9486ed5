import numpy as np
import pytest

from osotrio.agents import make_agent
from osotrio.agents.gym.opponents import SnapshotPool
from osotrio.envs import make_game
from osotrio.train.ppo.self_play import SelfPlayEnv


def learners_rewards(spec, seat, moves, **settings):
    """Replay a game. Returns the reward credited to each of the learner's moves."""
    game = make_game(spec)
    script = [game.parse_move(move) for move in moves.split()]

    def follow_script(observation, mask):
        return script.pop(0) if script else mask.argmax()

    env = SelfPlayEnv(
        game, 1, np.random.default_rng(0), seat=seat, opponent=follow_script, **settings
    )
    env.reset()
    rewards = []
    while script:
        _, reward, done, _ = env.step(np.array([script.pop(0)]))
        assert done[0] == (not script)
        rewards.append(float(reward[0]))
    return rewards


@pytest.mark.parametrize(
    ("spec", "moves", "by_seat"),
    [
        ("otrio", "Sa1 La3 Sb1 Lb3 Sc1", [[0, 0, 1], [0, -1]]),
        (
            "otrio:num_players=3",
            "Sa1 Ma2 La3 Sb1 Mb2 Lb3 Lc1 Mc2",
            [[0, 0, -1 / 2], [0, 0, 1], [0, -1 / 2]],
        ),
        (
            "otrio:num_players=4",
            "Sa1 Ma2 La3 La1 Sb1 Mb2 Lb3 Lb1 Sc1",
            [[0, 0, 1], [0, -1 / 3], [0, -1 / 3], [0, -1 / 3]],
        ),
        ("otrio:num_players=4,teams=true", "Sa1 La3 Sb1 Lb3 Sc1", [[0, 1], [-1], [1], [-1]]),
        # Movers 0 1 0 1 0 0 0: the last three are one chain of two words.
        ("oso:rows=1,cols=7", "Sb1 Sd1 Sg1 Oa1 Oc1 Oe1 Sf1", [[0, 0, 0, 0, 1], [0, -1]]),
        (
            "oso:rows=1,cols=7,reward=points",
            "Sb1 Sd1 Sg1 Oa1 Oc1 Oe1 Sf1",
            [[0, 0, 1, 1, 0], [0, -2]],
        ),
        # Movers 0 1 0 0 1 1 0: each word also costs the move that gave it away.
        (
            "oso:rows=1,cols=7,reward=points",
            "Oa1 Sb1 Oc1 Sd1 Oe1 Sf1 Og1",
            [[0, 1, -1, 1], [-1, 1, -1]],
        ),
    ],
)
def test_credit_on_hand_computed_games(spec, moves, by_seat):
    for seat, expected in enumerate(by_seat):
        scale = 0.2 if "points" in spec else 1
        assert learners_rewards(spec, seat, moves) == pytest.approx(scale * np.array(expected))


def test_the_draw_value_falls_on_a_draws_last_move_alone():
    assert learners_rewards("oso:rows=1,cols=3", 0, "Sa1 Sb1 Sc1", draw_value=-0.5) == [0, -0.5]
    assert learners_rewards("oso:rows=1,cols=3", 0, "Oa1 Sb1 Oc1", draw_value=-0.5) == [0, 1]


def test_the_point_bonus_follows_the_lead_to_the_last_letter():
    moves, settings = "Oa1 Sb1 Oc1 Sd1 Oe1 Sf1 Og1", {"point_bonus": 0.25}
    assert learners_rewards("oso:rows=1,cols=7", 0, moves, **settings) == [0, 0.25, -0.25, 1.25]
    assert learners_rewards("oso:rows=1,cols=7", 1, moves, **settings) == [-0.25, 0.25, -1.25]


@pytest.mark.parametrize("spec", ["otrio:num_players=4", "oso:rows=1,cols=3,claims=manual"])
def test_the_learner_is_always_on_turn_and_holds_every_seat(spec):
    game, rng = make_game(spec), np.random.default_rng(0)

    env = SelfPlayEnv(game, 32, rng, greedy_opening=12)
    env.set_opponents([make_agent("random", game)] * 2, [0.5, 0.5])
    env.reset()
    seats = set()
    for _ in range(30):
        masks = np.stack(env.env_method("action_masks"))
        assert masks.any(axis=1).all()
        assert [
            state.current_player for state in env.get_attr("game_state")
        ] == env.batch.seats.tolist()
        seats.update(env.batch.seats.tolist())
        env.step(((1 + rng.random(masks.shape)) * masks).argmax(axis=1))
    assert seats == set(range(game.num_players))


def test_the_pool_keeps_snapshots_from_the_first_to_the_latest():
    pool = SnapshotPool(4, np.random.default_rng(0))
    for age in range(20):
        pool.add(age)
    assert (len(set(pool.snapshots)), pool.snapshots[0], pool.snapshots[-1]) == (4, 0, 19)
