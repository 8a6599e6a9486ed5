"""The wheel, built from a git URL and used in a folder with its own envs, agents and train."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from support import ROOT
from support.runs import tiny_flags

FOLDERS = ("envs", "agents", "train", "package")


def run(*command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "source"]):
        run(*git, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    offline = ("--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")
    run(sys.executable, "-m", "pip", "wheel", *offline, f"git+{source.as_uri()}", cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):
    """A new environment that borrows our dependencies, but not our editable install."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder)
    python = folder / "bin" / "python"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


def test_the_wheel_holds_every_file_and_claims_no_common_name(source, wheel):
    files = [path for name in FOLDERS for path in (source / name).rglob("*") if path.is_file()]
    expected = {f"osotrio/{path.relative_to(source).as_posix()}" for path in files}
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {name.replace("/package/", "/") for name in expected} | {"train/__main__.py"}


def test_trains_beside_a_users_own_modules(scripts, tmp_path):
    for own in ("envs/__init__.py", "agents/__init__.py", "train.py"):
        (tmp_path / own).parent.mkdir(exist_ok=True)
        (tmp_path / own).write_text("OWN = True\n")
    output = run(scripts / "osotrio", "train", "--json", *tiny_flags("run"), cwd=tmp_path)
    assert len(json.loads(output)["results"]) == 3
    program = (
        "import sys, envs, agents, train, osotrio.envs, osotrio.agents, osotrio.train.api;"
        "assert envs.OWN and agents.OWN and train.OWN and 'torch' not in sys.modules;"
        "print(osotrio.envs.__file__)"
    )
    assert run(scripts / "python", "-c", program, cwd=tmp_path).startswith(str(scripts.parent))


def test_every_shipped_model_loads_and_holds_greedy(scripts, tmp_path):
    program = """
from osotrio.agents import evaluate, make_agent
from osotrio.agents.networks.shipped import PRETRAINED_SIMULATIONS, pretrained_path
for game in PRETRAINED_SIMULATIONS:
    agent = make_agent("pretrained:simulations=0", game)
    path = pretrained_path(agent.game)
    print(path, path.stat().st_size, evaluate(agent, "greedy", games=100).total.mean_return.low)
"""
    lines = [
        line.split() for line in run(scripts / "python", "-c", program, cwd=tmp_path).splitlines()
    ]
    assert len(lines) == 6
    for path, size, least_return in lines:
        assert path.startswith(str(scripts.parent))
        assert int(size) < 2_000_000
        assert float(least_return) > 0


def test_python_m_train_works_anywhere(scripts, tmp_path):
    assert "--minutes" in run(scripts / "python", "-m", "train", "--help", cwd=tmp_path)


def test_running_leaves_nothing_in_the_installed_package(scripts, tmp_path):
    program = "from osotrio.envs import make_game; make_game('oso').new_state().apply(0)"
    run(scripts / "python", "-c", program, cwd=tmp_path)
    assert not list(scripts.parent.rglob("*.nb[ci]"))
