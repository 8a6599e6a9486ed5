"""Run folders as each release wrote them. Never regenerate one: add a folder for a new format."""

import functools
import json
import pickle
import shutil
import tomllib

import gymnasium
import pytest
import tomli_w
from gymnasium.envs.registration import EnvSpec
from sb3_contrib import MaskablePPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from osotrio.agents import GameRecord, make_agent, read_records, write_records
from osotrio.agents.networks.model_file import read_model
from osotrio.envs import InputError
from osotrio.train.api import PpoSettings, TrainConfig, fit, sweep
from osotrio.train.cli.main import main
from osotrio.train.trainer.config import read_settings
from support import DATA, positions_of
from support.networks import Net
from support.runs import ROLLOUT, tiny

SAMPLES = sorted(path.parent for path in DATA.glob("format-*/*/config.toml"))
RELEASE, SECOND_RELEASE = DATA / "release-b840bfc", DATA / "release-65a8e3a"
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def test_the_samples_are_there():
    assert {sample.name for sample in SAMPLES} >= {"otrio", "oso", "alphazero", "plain", "own"}


@each_sample
def test_a_model_plays_as_it_did(sample):
    agent = make_agent(sample, network=Net if sample.name == "own" else None)
    states = positions_of(agent.game)
    assert (
        agent.act_many(states)
        == json.loads((sample.parent / "moves.json").read_text())[sample.name]
    )


@each_sample
def test_a_run_resumes(sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "run")
    history = (folder / "metrics.jsonl").read_text()
    fit(TrainConfig(resume=folder, steps=5 * ROLLOUT), quiet=True)
    *earlier, last = (folder / "metrics.jsonl").read_text().splitlines()
    assert (earlier, json.loads(last)["steps"]) == (history.splitlines(), 5 * ROLLOUT)


def test_a_tournament_and_its_records_open_and_go_on(tmp_path, capsys):
    sample = DATA / "tournament-1"
    folder = shutil.copytree(sample, tmp_path / "tournament")
    assert len(read_records(sample / "games.jsonl")) == 6
    (folder / "games.jsonl").write_text(
        "".join((sample / "games.jsonl").read_text().splitlines(True)[:4])
    )
    assert main(["tournament", "--resume", str(folder), "--workers", "1"]) == 0
    assert "4 of 6 games were already there" in capsys.readouterr().err
    assert read_records(folder / "games.jsonl")[:4] == read_records(sample / "games.jsonl")[:4]


def test_records_that_begin_from_a_board_open():
    first, second = read_records(DATA / "records-2.jsonl")
    start = first.first_state()
    assert start.key() == start.game.parse_position("Oa1 Sc3").key()
    assert second.final_state().returns() == list(second.returns)


def test_a_sweep_opens_and_gains_a_seed(tmp_path):
    folder = shutil.copytree(DATA / "sweep-1", tmp_path / "sweep")
    (stored,) = json.loads((folder / "results.json").read_text())["rows"]
    (row,) = sweep(TrainConfig(resume=folder, workers=1), seeds=2, quiet=True).rows
    assert (row.setting, row.seeds) == (stored["setting"], (0, 1))
    first_seed = {name: [spread.values[0]] for name, spread in row.measures.items()}
    assert first_seed == {name: spread["values"] for name, spread in stored["measures"].items()}


def self_play(agent):
    state = agent.game.new_state()
    while not state.is_over:
        state.apply(agent.act(state))
    return state.moves


def test_the_releases_model_and_its_sb3_file_play_as_they_did():
    moves, agent = json.loads((RELEASE / "moves.json").read_text()), make_agent(RELEASE / "run")
    assert self_play(agent) == moves
    assert self_play(make_agent(MaskablePPO.load(RELEASE / "sb3-model.zip"), agent.game)) == moves


def test_the_releases_run_resumes_with_its_settings(tmp_path):
    folder = shutil.copytree(RELEASE / "run", tmp_path / "run")
    run = fit(TrainConfig(resume=folder, steps=3 * ROLLOUT), quiet=True)
    assert run.model.num_timesteps == 3 * ROLLOUT
    before, now = (
        tomllib.loads((each / "config.toml").read_text())["ppo"]
        for each in (RELEASE / "run", folder)
    )
    assert (before.pop("reward_scale"), before.pop("opening_moves")) == (1, now["greedy_opening"])
    assert before.items() <= now.items()
    assert (now["optimizer"], now["draw_value"]) == ("adam", 0)  # Today's recipe has others.


def test_the_releases_sweep_gives_its_results_again(tmp_path):
    folder = shutil.copytree(RELEASE / "sweep", tmp_path / "sweep")
    (row,) = sweep(TrainConfig(resume=folder, workers=1), quiet=True).rows
    (stored,) = json.loads((RELEASE / "sweep" / "results.json").read_text())["rows"]
    means = {name: spread["mean"] for name, spread in stored["measures"].items()}
    assert {name: spread.mean for name, spread in row.measures.items()} == means


def test_the_releases_tournament_plays_its_missing_games_as_it_did(tmp_path):
    sample = RELEASE / "tournament"
    folder = shutil.copytree(sample, tmp_path / "tournament")
    lines = (sample / "games.jsonl").read_text().splitlines(keepends=True)
    (folder / "games.jsonl").write_text("".join(lines[:3]))
    assert main(["tournament", "--resume", str(folder), "--workers", "1", "--quiet"]) == 0
    assert read_records(folder / "games.jsonl") == read_records(sample / "games.jsonl")
    before, now = (json.loads((each / "results.json").read_text()) for each in (sample, folder))
    for old, new in zip(before["standings"], now["standings"], strict=True):
        assert new["rating"]["value"] == pytest.approx(old["rating"]["value"])
        assert new["against"] == old["against"]


def test_the_releases_env_spec_makes_its_environments():
    spec = EnvSpec.from_json((RELEASE / "env-spec.json").read_text())
    env = gymnasium.make(spec).unwrapped
    assert type(env) is type(gymnasium.make(spec.id).unwrapped)
    assert env.reset(seed=0)[0]["observation"].shape[:2] == (3, 4)
    assert gymnasium.make_vec(spec, 2).reset(seed=0)[0]["action_mask"].shape == (2, 24)


def test_a_pickled_state_opens():
    state = pickle.loads((RELEASE / "state.pickle").read_bytes())
    state.apply("Oc1")
    assert state.key() == state.game.parse_position("Oa1 Sb1 Oc1", first_player=1).key()
    assert GameRecord.of(state).moves == ("Oa1", "Sb1", "Oc1")


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(SECOND_RELEASE, tmp_path / "study")


def test_an_old_sweep_of_four_players_is_scored_as_its_new_seeds_are(study):
    stored = json.loads((study / "sweep" / "seed-0" / "evaluation.json").read_text())
    total = stored["results"][1]["total"]
    (row,) = sweep(TrainConfig(resume=study / "sweep", workers=1), seeds=2, quiet=True).rows
    share = (total["wins"] + total["draws"] / 4) / total["games"]
    assert row.measures["greedy"].values[0] == share != total["score"]["value"]
    assert (row.seeds, row.par) == ((0, 1), 1 / 4)


def test_an_old_runs_scores_are_kept_apart_from_its_new_ones(study):
    def rows():
        return list(map(json.loads, (folder / "metrics.jsonl").read_text().splitlines()))

    folder = study / "sweep" / "seed-0"
    old = [row["score/random"] for row in rows()]
    for steps in (3 * ROLLOUT, 4 * ROLLOUT):
        fit(TrainConfig(resume=folder, steps=steps), quiet=True)
    assert [row["wins_and_half_the_draws/random"] for row in rows()[:3]] == old
    assert [row["steps"] for row in rows() if "score/random" in row] == [192, 256]
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("score/random")] == [192, 256]


def test_an_old_runs_searching_opponent_keeps_its_solver(study):
    for steps in (3 * ROLLOUT, 4 * ROLLOUT):
        fit(TrainConfig(resume=study / "against-search", steps=steps), quiet=True)
        assert (
            "first:simulations=2,solver=true" in (study / "against-search/config.toml").read_text()
        )


def test_an_old_tournament_keeps_its_solver_and_plays_a_users_code_again(study, capsys):
    folder = study / "tournament"
    games = read_records(folder / "games.jsonl")
    for kept in (2, 6):
        flags = ["--resume", str(folder), "--workers", "1"]
        assert main(["tournament", "python:support.first_move", *flags]) == 0
        assert f"{kept} of 6 games were already there" in capsys.readouterr().err
    assert read_records(folder / "earlier-games.jsonl") == games
    # The model rates several best moves alike, and each processor's rounding picks its own.
    again = read_records(folder / "games.jsonl")
    assert again[2:] == games[2:]
    assert [game.returns for game in again] == [game.returns for game in games]
    alone, helped = (make_agent(study / "first", simulations=2, solver=on) for on in (False, True))
    state = alone.game.parse_position(" ".join(games[0].moves[:4]))
    played = alone.game.parse_position(" ".join(again[0].moves[:5])).moves[-1]
    assert helped.act(state) == played != alone.act(state)


@pytest.mark.parametrize("sample", [RELEASE / "alphazero", SECOND_RELEASE / "pool"])
def test_a_run_with_settings_that_are_gone_says_so_and_keeps_the_rest(sample, tmp_path, capsys):
    def used_in_training():
        assert main(["eval", str(folder), "--opponent", "greedy", "--games", "2", "--json"]) == 0
        return json.loads(capsys.readouterr().out)["used_in_training"]

    folder = shutil.copytree(sample, tmp_path / "run")
    assert used_in_training() == ["greedy"]
    fit(TrainConfig(resume=folder, steps=192), quiet=True)
    said = capsys.readouterr().err
    for name in ("greedy_share", "any_best_move", "skips_graded"):
        assert said.count(f"alphazero.{name} no longer exists") == 1
    now = tomllib.loads((folder / "config.toml").read_text())["alphazero"]
    assert (now["optimizer"], now["easy_share"], now["td_lambda"]) == ("adam", 1, 0.9)
    fit(TrainConfig(resume=folder, steps=256), quiet=True)
    assert "no longer" not in capsys.readouterr().err
    assert used_in_training() == ["greedy"]


def test_a_key_that_an_old_run_left_out_is_checked_too(study):
    with pytest.raises(InputError, match=r"has alphazero\.optimizer adam, not muon"):
        fit(TrainConfig(resume=study / "pool", alphazero={"optimizer": "muon"}), quiet=True)


def test_an_old_config_means_the_same_in_any_letter_case(study):
    path = study / "pool" / "config.toml"
    path.write_text(path.read_text().replace('"alphazero"', '"AlphaZero"'))
    assert read_settings(path).values["alphazero.optimizer"] == "adam"


def test_a_sweep_over_a_renamed_setting_keeps_its_rows_and_trains_the_missing_one(study):
    folder = study / "renamed-sweep"
    shutil.rmtree(folder / "ppo.draw_penalty=0.5")
    for _ in range(2):
        rows = sweep(TrainConfig(resume=folder, workers=1), quiet=True).rows
        assert [(row.setting["ppo.draw_penalty"], row.seeds) for row in rows] == [
            (0.25, (0,)),
            (0.5, (0,)),
        ]
    new = tomllib.loads((rows[1].folders[0] / "config.toml").read_text())["ppo"]
    assert (new["draw_value"], new["optimizer"], new["point_bonus"]) == (-0.5, "adam", 0.15)


def test_no_run_is_trained_under_the_name_of_a_setting_that_is_gone(study):
    folder = study / "renamed-sweep"
    design = (folder / "sweep.json").read_text()
    (folder / "sweep.json").write_text(design.replace("draw_penalty", "reward_scale"))
    (folder / "ppo.draw_penalty=0.25").rename(folder / "ppo.reward_scale=0.25")
    kept, missing = sweep(TrainConfig(resume=folder, workers=1), quiet=True).rows
    assert (kept.seeds, missing.seeds) == ((0,), ())
    assert "ppo.reward_scale no longer exists" in missing.failed[0]


def test_a_network_that_joins_an_old_sweep_gets_its_recipe(tmp_path):
    folder = tmp_path / "sweep"
    old = SECOND_RELEASE / "renamed-sweep"
    shutil.copytree(old / "ppo.draw_penalty=0.25", folder / "ppo.network=conv")
    design = json.loads((old / "sweep.json").read_text()) | {"grid": {"ppo.network": ["conv"]}}
    (folder / "sweep.json").write_text(json.dumps(design))
    config, grid = TrainConfig(resume=folder, workers=1), {"ppo.network": ["pool"]}
    conv, pool = (
        read_settings(row.folders[0] / "config.toml").values
        for row in sweep(config, grid=grid, quiet=True).rows
    )
    assert (conv["ppo.optimizer"], conv["ppo.draw_value"]) == ("adam", -0.25)
    sizes = {"ppo.width": 24, "ppo.layers": 2}
    assert pool | sizes == conv | sizes | {"ppo.network": "pool"}


def test_a_grid_over_the_reward_scale_is_judged_by_its_game(tmp_path):
    config = tiny(tmp_path / "sweep", game="oso:rows=3,cols=3,reward=points")
    with pytest.raises(InputError, match=r"as with 0\.2, not 1\.0\. Leave it out of the grid"):
        sweep(config, grid={"ppo.reward_scale": [1.0]}, quiet=True)


def test_an_old_model_owns_up_to_its_baselines_and_to_no_path(tmp_path):
    folder = shutil.copytree(RELEASE / "run", tmp_path / "run")
    stored = tomllib.loads((folder / "config.toml").read_text())
    stored["ppo"]["opponents"] = ["self", "object:runs/private", "Minimax:depth=2", "mirror"]
    (folder / "config.toml").write_text(tomli_w.dumps(stored))
    assert read_model(folder).history.used_in_training == "minimax mirror"


@pytest.mark.parametrize("release", [RELEASE, SECOND_RELEASE], ids=lambda path: path.name)
def test_a_tournament_goes_on_with_the_pretrained_model_that_it_had(release, tmp_path):
    sample = release / "against-pretrained"
    folder = shutil.copytree(sample, tmp_path / "tournament")
    for _ in range(2):
        (folder / "games.jsonl").write_text(
            (sample / "games.jsonl").read_text().splitlines(True)[0]
        )
        assert main(["tournament", "--resume", str(folder), "--workers", "1", "--quiet"]) == 0
        assert read_records(folder / "games.jsonl") == read_records(sample / "games.jsonl")


def test_the_former_pretrained_agent_plays_on_as_it_did(tmp_path):
    folder = shutil.copytree(SECOND_RELEASE / "three-against-pretrained", tmp_path / "tournament")
    stored = read_records(folder / "games.jsonl")
    write_records(folder / "games.jsonl", stored[:1])
    assert main(["tournament", "--resume", str(folder), "--workers", "1", "--quiet"]) == 0
    played = read_records(folder / "games.jsonl")
    assert len(played) == len(stored)
    agent = make_agent("pretrained-v2:simulations=8", "otrio:num_players=3")
    for record in stored + played:
        state = agent.game.new_state()
        for number, move in enumerate(record.moves):
            if number >= 2 and record.agents[state.current_player] != "greedy":
                assert agent.game.format_move(agent.act(state)) == move
            state.apply(move)


def test_records_of_both_versions_are_written_again_in_the_newest(tmp_path):
    def versions(path):
        return [json.loads(line)["format_version"] for line in path.read_text().splitlines()]

    old, new = SECOND_RELEASE / "records.jsonl", tmp_path / "games.jsonl"
    write_records(new, read_records(old))
    assert (versions(old), versions(new)) == ([1, 1, 2, 2], [2] * 4)
    assert read_records(new) == read_records(old)


def test_an_sb3_file_with_a_users_network_plays_as_it_did():
    agent = make_agent(MaskablePPO.load(SECOND_RELEASE / "sb3-model.zip"), "oso:rows=3,cols=3")
    assert self_play(agent) == json.loads((SECOND_RELEASE / "moves.json").read_text())


def test_an_old_model_that_names_its_arguments_needs_them(study):
    network = functools.partial(Net, width=4)
    with pytest.raises(InputError, match="give the class with those arguments"):
        make_agent(study / "partial", network=Net)
    assert make_agent(study / "partial", network=network).game.spec == "oso:rows=3,cols=3"
    config = TrainConfig(resume=study / "partial", steps=192, ppo=PpoSettings(network=network))
    assert fit(config, quiet=True).model.num_timesteps == 192
