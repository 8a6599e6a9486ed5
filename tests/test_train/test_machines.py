"""Other machines, as far as this one can stand in for them."""

import importlib.metadata
import io
import shlex
import shutil
import sys
from pathlib import Path

import loky
import pytest
import torch

import osotrio
from osotrio.agents import make_agent
from osotrio.agents.networks import building, devices
from osotrio.agents.networks.devices import pick_device
from osotrio.agents.networks.lines.module import LinesNet
from osotrio.agents.networks.torch_model import TorchModel
from osotrio.agents.players.factory import unready_agent
from osotrio.envs import InputError
from osotrio.train.api import TrainConfig, fit
from osotrio.train.cli.main import main
from osotrio.train.trainer.plan import resolve
from osotrio.train.util.errors import hints_for_shell, resume_hint
from osotrio.util import machine
from support.runs import tiny, tiny_alphazero


def test_a_gpu_is_used_only_when_asked_for_and_workers_take_turns(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert pick_device(resolve(TrainConfig())[0].device).type == "cpu"
    assert resolve(TrainConfig(device=torch.device("cuda", 1)))[0].device == "cuda:1"
    for name, indices in (("auto", [0, 1, 0]), ("cuda", [0, 1, 0]), ("cuda:1", [1, 1, 1])):
        assert [pick_device(name, worker).index for worker in range(3)] == indices


@pytest.mark.parametrize("name", ["pretrained", "pretrained-v1"])
def test_an_agent_takes_a_device_and_leaves_the_one_that_it_came_from(name, monkeypatch):
    agent = make_agent(f"{name}:simulations=0,device=cpu", "otrio")
    state = agent.game.parse_position("Sa1")
    move = make_agent(name, "otrio", simulations=0, device=torch.device("cpu")).act(state)
    with pytest.raises(InputError, match="there is no device 'tpu' here"):
        make_agent(name, "otrio", device="tpu")
    monkeypatch.setattr(devices, "pick_device", lambda _: torch.device("meta"))
    for spec in (name, agent):
        moved = unready_agent(spec, agent.game, options={"device": "cuda"})
        assert isinstance(moved.model, TorchModel)
        assert all(each.is_meta for each in (*moved.network.parameters(), *moved.network.buffers()))
    assert agent.act(state) == move


@pytest.mark.parametrize("config", [tiny, tiny_alphazero])
def test_with_lines_nothing_but_a_gradient_step_may_call_the_module(config, tmp_path, monkeypatch):
    """On a CPU not even that does, so any call would be self-play's or an evaluation's."""
    new_model = building.new_model

    def without_forward(*arguments):
        model = new_model(*arguments)
        monkeypatch.setattr(LinesNet, "forward", None)
        return model

    for module in ("ppo.policy", "alphazero.learner"):
        monkeypatch.setattr(f"osotrio.train.{module}.new_model", without_forward)
    run = fit(config(tmp_path, game="oso:rows=3,cols=4"), quiet=True)
    assert (type(run.agent.network), len(run.evaluation)) == (LinesNet, 3)


def test_alphazero_asks_for_nothing_that_mps_lacks(tmp_path, monkeypatch):
    to, clip, moved = torch.Tensor.to, torch.nn.utils.clip_grad_norm_, set()

    def noting_to(tensor, *arguments, **settings):
        moved.add(tensor.dtype)
        return to(tensor, *arguments, **settings)

    monkeypatch.setattr(torch.Tensor, "to", noting_to)
    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *given: clip(*given))
    fit(tiny_alphazero(tmp_path, game="oso:rows=3,cols=4"), quiet=True)
    assert torch.float32 in moved
    assert torch.float64 not in moved


@pytest.mark.parametrize(("platform", "quoted"), [("win32", '"my runs"'), ("linux", "'my runs'")])
def test_a_hint_is_quoted_for_the_systems_shell(monkeypatch, platform, quoted):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    with hints_for_shell():
        assert resume_hint(Path("my runs")) == f"go on with: osotrio train --resume {quoted}"


def test_a_hint_names_a_program_that_is_not_on_the_path_in_full(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with hints_for_shell():
        program = shlex.split(resume_hint(Path("run")).removeprefix("go on with: "))[0]
    assert Path(program).is_file()


def test_output_in_a_code_page_that_lacks_a_letter(tmp_path, monkeypatch):
    path = tmp_path / "games.jsonl"
    path.write_text('{"game": "oso:rows=1,cols=3", "moves": "Oa1", "agents": ["\\u540d", "b"]}')
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["replay", str(path)]) == 0
    sys.stdout.seek(0)
    assert r"player_0: \u540d" in sys.stdout.read()


def test_the_cores_are_those_that_loky_counts_within_a_quota(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert machine.cores() == loky.cpu_count() == 1


@pytest.mark.parametrize("arguments", [["--version"], ["train", "--version"]])
def test_the_version(arguments, capsys):
    assert main(arguments) == 0
    assert capsys.readouterr().out == f"osotrio {importlib.metadata.version('osotrio')}\n"
    assert osotrio.__version__ == importlib.metadata.version("osotrio")
