import pickle

import pytest
import safetensors
import safetensors.torch

from osotrio.agents import make_agent
from osotrio.envs import InputError
from support import DATA

RUN = DATA / "format-1" / "oso"
MODEL = RUN / "model.safetensors"


def relabelled(**changes):
    with safetensors.safe_open(MODEL, "pt") as file:
        metadata = file.metadata()
    return safetensors.torch.save(safetensors.torch.load_file(MODEL), metadata | changes)


def test_every_way_to_name_a_model():
    agents = [make_agent(spec) for spec in (RUN, str(RUN), MODEL, f"file:{MODEL}")]
    assert len({agent.act(agent.game.new_state()) for agent in agents}) == 1


def test_a_model_fits_another_reward_but_not_other_rules():
    spec = make_agent(RUN).game.spec
    assert make_agent(RUN, f"{spec},reward=points").game.options.reward == "points"
    with pytest.raises(InputError, match=f"a model for {spec}, not for oso"):
        make_agent(RUN, f"{spec},diagonals=true")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "truncated"),
        (lambda: MODEL.read_bytes()[:100], "truncated"),
        (lambda: MODEL.read_bytes()[:-1], "truncated"),
        (lambda: MODEL.read_bytes()[:-4] + b"oops", "do not match their checksum"),
        (lambda: pickle.dumps({"weights": [1, 2, 3]}), "not a safetensors model"),
        (lambda: safetensors.torch.save({}), "not an osotrio model"),
        (lambda: (RUN / "checkpoint.safetensors").read_bytes(), "not an osotrio model"),
        (lambda: relabelled(format_version="5"), "version '5'.*needs a newer osotrio"),
        (lambda: relabelled(encoding_version="2"), "encoding version '2'"),
        (lambda: relabelled(game="python:os.system"), "key=value"),
        (lambda: relabelled(width="2048", layers="32"), "do not fit"),
        (lambda: relabelled(network="transformer"), "network must be"),
    ],
)
def test_a_bad_model_is_refused_with_its_name_and_the_cause(tmp_path, content, message):
    path = tmp_path / "bad.safetensors"
    path.write_bytes(content())
    with pytest.raises(InputError, match=f"bad.safetensors.*{message}"):
        make_agent(path)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(InputError, match="over 256 MiB"):
        make_agent(tmp_path)
