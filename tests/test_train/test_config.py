import dataclasses

import pytest

from osotrio.envs import InputError, make_game
from osotrio.train.api import PpoSettings, TrainConfig
from osotrio.train.runs.config_file import format_config
from osotrio.train.trainer.plan import resolve
from support.networks import Net

CLEAN = '# Café\ngame = "oso:rows=5"\nminutes = 2\n\n[ppo]\nlearning_rate = 0.01\nwidth = 12\n'


def plan_from(tmp_path, content, **arguments):
    path = tmp_path / "config.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return resolve(TrainConfig(config=path, **arguments))[0]


def test_arguments_win_over_the_file_and_the_file_over_defaults(tmp_path):
    plan = plan_from(tmp_path, CLEAN, steps=100, ppo=PpoSettings(width=20))
    assert (plan.game.spec, plan.minutes, plan.steps) == ("oso:rows=5", None, 100)
    assert (plan.settings.learning_rate, plan.settings.width, plan.settings.point_bonus > 0) == (
        0.01,
        20,
        True,
    )


def test_a_resolved_config_resolves_to_itself(tmp_path):
    plan, _ = resolve(TrainConfig(game=make_game("oso:reward=points"), ppo={"minibatches": 7}))
    assert plan_from(tmp_path, format_config(plan.stored_values())) == plan


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("learning_rate", "Learning-Rate").replace("= 2", '= "2"'),
        CLEAN.replace(" = ", "\N{NO-BREAK SPACE}= "),
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert plan_from(tmp_path, content) == plan_from(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("minuts = 2", "config.toml: training has no option 'minuts'; its options are game, algo"),
        ("[ppo]\nlr = 1", "ppo has no option 'lr'; its options are network"),
        ("width = 8", r"width belongs under a \[ppo\] or \[alphazero\] heading"),
        ('"game.x" = 1\ngame = "oso"', "no option 'game.x'"),
        ("[ppo]\nreward_scale = 2", "ppo.reward_scale no longer exists"),
        ("[ppo]\ndraw_penalty = 1\ndraw_value = -1", "is now ppo.draw_value"),
        ("ppo = 3", "ppo must be a table"),
        ("steps = 1.5", "steps must be a whole number"),
        ("minutes = nan", "minutes must be a number"),
        ("seed = 1\ngame = oso", r"not valid TOML.*line 2"),
        ("eval-games = 1\neval_games = 2", "given twice"),
        ("steps = 500.000", "two ways"),
        ("format_version = 1.5", "no version number"),
        pytest.param("a." * 20_000 + "a = 1", "over 16 dotted parts", id="dotted"),
        pytest.param("[" + '"a" . ' * 9_000 + "a]", "over 16 dotted parts", id="heading"),
        pytest.param("b = {" + "a." * 20_000 + "a = 1}", "over 16 dotted parts", id="inline"),
        ("format_version = 5", "needs a newer osotrio"),
        ("[ppo]\nnum_games = 65536\nrollout_steps = 65536", "over 2 GiB"),
        pytest.param("#" * 70_000, "too large", id="large"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
        (b"\x81\x00\xff", "not valid TOML"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        plan_from(tmp_path, content)


@pytest.mark.parametrize("steps", ["500.000", " 1.500 ", "500,000"])
def test_a_number_that_can_be_read_two_ways_is_refused(steps):
    with pytest.raises(InputError, match=r"two ways|whole number"):
        resolve(TrainConfig(steps=steps))


def test_other_ways_to_write_a_number_are_exact(tmp_path):
    for text in ("500_000", "5e5", "500000.0", '"500000"'):
        assert plan_from(tmp_path, f"format_version = 1.0\nsteps = {text}").steps == 500_000
    assert plan_from(tmp_path, "minutes = 1.500").minutes == 1.5


@pytest.mark.parametrize("algo", ["ppo", "alphazero"])
@pytest.mark.parametrize("game", ["otrio", "otrio:colors_per_player=2", "oso", "oso:claims=manual"])
def test_every_network_gets_the_same_recipe(game, algo):
    def recipe(network):
        plan, _ = resolve(TrainConfig(game=game, algo=algo, **{algo: {"network": network}}))
        return dataclasses.replace(plan.settings, network=None, width=None, layers=None)

    assert {recipe(network) for network in ("lines", "conv", "pool", "mlp", Net)} == {recipe(None)}


@pytest.mark.parametrize("algo", ["ppo", "alphazero"])
def test_a_plan_leaves_nothing_out(algo):
    plan, _ = resolve(TrainConfig(algo=algo))
    left_out = {name for name, value in vars(plan.settings).items() if value is None}
    assert left_out <= {"opponent_weights"}  # Equal, for any number of opponents.


def test_a_typed_file_may_have_a_settings_former_name(tmp_path):
    plan = plan_from(tmp_path, "[ppo]\ndraw_penalty = 0.5\nopening_moves = 3\nreward_scale = 1")
    assert (plan.ppo.draw_value, plan.ppo.greedy_opening) == (-0.5, 3)
