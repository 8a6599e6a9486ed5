"""Compiled code on disk is never stale, and a fault of the cache costs only time."""

import concurrent.futures
import re
import shutil
import subprocess
import sys

import pytest

from support import ROOT

BANNED_SLOT = """
from osotrio.envs import make_game
from osotrio.envs.core import calls
{before}
mask = make_game("otrio:ban_center=true").new_state().action_mask()
print(mask.argmin(), len(calls._start.stats.cache_hits))
"""
EDIT = """
from pathlib import Path
rules = Path("osotrio/envs/otrio/rules.py")
rules.write_text(rules.read_text().replace("CENTER_MEDIUM = 13", "CENTER_MEDIUM = 4"))
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a program on a copy of the source, with an empty cache."""
    shutil.copytree(ROOT / "package", tmp_path / "osotrio")
    for name in ("envs", "agents", "train"):
        shutil.copytree(ROOT / name, tmp_path / "osotrio" / name)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def run(program=BANNED_SLOT, before=""):
        command = [sys.executable, "-B", "-c", program.replace("{before}", before)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return run


def test_an_edit_to_another_file_is_noticed(run):
    assert [run(), run()] == [["13", "0"], ["13", "1"]]
    run(EDIT)
    assert [run(), run()] == [["4", "0"], ["4", "1"]]


def test_a_process_that_imported_the_old_rules_stores_nothing(run):
    assert run(before=EDIT) == ["13", "0"]
    assert run() == ["4", "0"]


def test_an_edit_to_a_kernel_in_another_package_is_noticed(run, tmp_path):
    program = """
import numpy as np
from osotrio.envs import State, make_game
from osotrio.agents.search.openings import play_greedy_openings
state = make_game("otrio").new_state()
play_greedy_openings(state.game, state.array[None], np.array([1]), np.random.default_rng(0))
print(state.action_mask().argmin())
"""
    assert run(program) != ["0"]
    (source,) = (path for path in tmp_path.rglob("*.py") if "def greedy_action" in path.read_text())
    source.write_text(source.read_text().replace("int(sample * count_legal(mask))", "0"))
    assert run(program) == ["0"]


def test_a_full_disk_leaves_no_old_code_under_a_new_stamp(run):
    run()
    run(EDIT)
    no_room = (
        "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN);"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    )
    assert [run(before=no_room), run()] == [["4", "0"]] * 2


@pytest.mark.parametrize("kept", [0, 1000])
def test_an_empty_or_cut_file_is_compiled_again(run, tmp_path, kept):
    run()
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:kept])
    assert [run(), run()] == [["13", "0"], ["13", "1"]]


def test_two_kinds_of_cpu_share_a_folder(run):
    generic = "import numba; numba.config.CPU_NAME, numba.config.CPU_FEATURES = 'generic', ''\n"
    hits = [run(start + BANNED_SLOT)[1] for start in ("", generic, "", generic)]
    assert hits == ["0", "0", "1", "1"]


def test_processes_can_start_together(run):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert [slot for slot, _ in pool.map(run, [BANNED_SLOT] * 4)] == ["13"] * 4
    assert run() == ["13", "1"]


def test_works_where_nothing_can_be_written(run, tmp_path):
    """Permissions do not stop root, so a file stands where the folder would go."""
    (tmp_path / "cache").touch()
    assert [run(), run()] == [["13", "0"]] * 2


def test_without_compiling_everything_gives_the_same(monkeypatch):
    program = """
from osotrio.agents import Sb3VecEnv, make_agent, solve
from osotrio.envs import BatchEnv, make_game
for spec, late in (("otrio", 4), ("oso:rows=3,cols=3,diagonals=true", 3)):
    greedy = make_agent("greedy", spec, seed=2)
    state = greedy.game.new_state()
    while len(state.moves) < late:
        state.apply(greedy.act(state))
    print(state, state.observation(0, True).tolist(), solve(state).action_values)
    for name in ("random", "minimax:depth=2", "mcts:simulations=20", "perfect"):
        print(make_agent(name, spec, seed=0).act(state))
    batch, env = BatchEnv(spec, 2, first_player="random"), Sb3VecEnv(spec, 2)
    print(batch.step(batch.reset(seed=0).action_mask.argmax(1)).current_player)
    env.seed(0)
    print(env.step(env.reset()["action_mask"].argmax(1))[0]["action_mask"])
searcher = make_agent("pretrained:simulations=8,solver=false", "otrio")
print(searcher.act(make_game("otrio").new_state()))
"""
    outputs = []
    for switch in "01":
        monkeypatch.setenv("NUMBA_DISABLE_JIT", switch)
        done = subprocess.run([sys.executable, "-Werror", "-c", program], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        outputs.append(done.stdout)
    assert outputs[0] == outputs[1]


def test_each_games_first_start_says_that_it_compiles_and_the_next_says_nothing(run):
    impatient = """
import io, sys
from osotrio.envs import make_game
from osotrio.envs.compiler import decorators
decorators._QUIET_SECONDS, sys.stderr = 0.001, io.StringIO()
make_game("%s").new_state()
print(sys.stderr.getvalue().count("compiling"))
"""
    counts = [run(impatient % game) for game in ("oso", "otrio") * 2]
    assert counts == [["1"], ["1"], ["0"], ["0"]]


def test_after_the_compile_command_nothing_is_left_to_compile(run, tmp_path):
    command = "from osotrio.train.cli.main import main; assert main(['compile', '--quiet']) == 0"
    run(command)
    cached = {path.stem.rpartition("-")[0] for path in tmp_path.rglob("*.nbc")}
    declared = [
        ".".join([*path.relative_to(tmp_path).with_suffix("").parts, name])
        for path in tmp_path.rglob("*.py")
        for name in re.findall(r"entry_point\ndef (\w+)", path.read_text())
    ]
    assert cached > set(declared) > set()
    run("""
import gymnasium
from osotrio.agents import evaluate, make_agent
from osotrio.envs.compiler import decorators
from osotrio.train.api import TrainConfig, fit
decorators._Pipeline.compile_extra = None
gymnasium.make_vec("osotrio/Oso-v0", 3, diagonals=True, opponent="greedy").reset()
evaluate("pretrained:simulations=4", "mcts:simulations=9", "otrio:num_players=3", games=3)
evaluate("pretrained:simulations=4", "expert", "oso:rows=5,cols=5", games=2)
for algo in ("ppo", "alphazero"):
    fit(TrainConfig("oso:rows=4,cols=5", algo, steps=1, eval_games=2, curve_games=2), quiet=True)
""")


@pytest.mark.parametrize(("python", "hits"), [(sys.executable, "1"), ("false", "0")])
def test_another_core_compiles_the_search_or_else_this_one(run, python, hits):
    program = f"""
import sys
from osotrio.agents import make_agent
from osotrio.agents.search.guided import search
from osotrio.envs.compiler import cache
sys.executable, cache.cores = {python!r}, lambda: 2
make_agent("pretrained:solver=false", "otrio")
print(len(search._back_up_and_descend.stats.cache_hits), "torch" in sys.modules)
"""
    assert run(program) == [hits, "False"]
