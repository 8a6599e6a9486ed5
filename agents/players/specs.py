"""What an agent's spec names: a model file, a user's code or an algorithm, and options."""

import os
from pathlib import Path
from typing import Any

from osotrio.agents.networks.shipped import PRETRAINED, SHIPPED
from osotrio.agents.players.baselines import ALGORITHMS
from osotrio.util import InputError, quote
from osotrio.util.naming import PYTHON_PREFIX
from osotrio.util.options import parse_spec, split_options, with_options

AgentSpec = str | os.PathLike[str]

FILE_PREFIX = "file:"


def is_python_spec(player: Any) -> bool:
    return isinstance(player, str) and player.startswith(PYTHON_PREFIX)


def is_model_file(player: Any) -> bool:
    trained = split_model_spec(player) if isinstance(player, str | os.PathLike) else None
    return trained is not None and trained[0] is not None


def is_pretrained(player: Any) -> bool:
    """Whether it names the shipped agent that a release may replace."""
    return isinstance(player, str) and player.partition(":")[0].strip().lower() == PRETRAINED


def split_model_spec(spec: AgentSpec) -> tuple[Path | None, dict[str, str]] | None:
    """A trained agent's path (None for a shipped one) and options, or None for any other agent.

    An agent's name wins over a folder that shares it, and a path that exists over one with options.
    """
    if not isinstance(spec, str):
        return Path(spec), {}
    name = spec.partition(":")[0].strip().lower()
    if is_python_spec(spec) or name in (*ALGORITHMS, *SHIPPED):
        return (None, parse_spec(spec, "agent")[1]) if name in SHIPPED else None
    path = os.path.expanduser(spec.removeprefix(FILE_PREFIX))  # noqa: PTH111
    # Unlike Path.exists, this takes any text, however long or odd.
    exists = os.path.exists
    if exists(path):
        return Path(path), {}
    stem, options = path, dict[str, str]()
    for stem, options in split_options(path):
        if exists(stem):
            return Path(stem), options
    if spec.startswith(FILE_PREFIX):
        return Path(stem), options
    raise InputError(
        f"there is no agent or file {quote(spec)}; give {', '.join((*ALGORITHMS, *SHIPPED))}, "
        "a run folder, a model file or python:module.attribute"
    )


def split_python_spec(spec: str) -> tuple[str, dict[str, str]]:
    return next(split_options(spec), (str(spec), {}))


def path_and_options(spec: AgentSpec) -> tuple[Path, dict[str, str]]:
    """The parts of a spec that is known to name a model file."""
    path, options = split_model_spec(spec) or (None, {})
    assert path is not None
    return path, options


def file_spec(path: Path, options: dict[str, str]) -> str:
    return f"{FILE_PREFIX}{path}{with_options('', options)}"


def absolute_spec(spec: AgentSpec) -> str:
    """The same agent, from any folder."""
    if not is_model_file(spec):
        return os.fspath(spec)
    path, options = path_and_options(spec)
    return file_spec(path.absolute(), options)


def code_in(spec: Any) -> str | None:
    """The code that making this agent would import."""
    if not isinstance(spec, str) or is_python_spec(spec):
        return spec if is_python_spec(spec) else None
    named = (options.get("network") for _, options in split_options(spec))
    return next(filter(is_python_spec, named), None)
