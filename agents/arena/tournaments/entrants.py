"""Who plays in a tournament."""

import collections
import contextlib
import hashlib
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from osotrio.agents.networks.architecture import model_file
from osotrio.agents.networks.shipped import pretrained_path
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.baselines import BASELINES
from osotrio.agents.players.factory import Player, make_agent, shared_game
from osotrio.agents.players.fingerprint import fingerprint
from osotrio.agents.players.specs import (
    FILE_PREFIX,
    AgentSpec,
    absolute_spec,
    code_in,
    is_model_file,
    is_pretrained,
    path_and_options,
)
from osotrio.envs import Game, InputError
from osotrio.util import quote
from osotrio.util.options import with_options

_MOST_AGENTS = 64


class Entrant(NamedTuple):
    name: str
    player: Player
    identity: str
    """What must be the same when a tournament goes on: a spec, or a model's checksum."""
    spec: str | None
    """It makes the agent again, from any folder. None for an object."""
    own_code: Agent | None
    """The agent, if a user's code or object takes part in it, which `identity` only names."""


class Field(NamedTuple):
    game: Game
    entrants: list[Entrant]
    anchor: int

    def fingerprints(self) -> dict[str, str]:
        return {f"the agent {each.name}": fingerprint(each.own_code) for each in self.entrants}


Players = Sequence[Player] | Mapping[str, Player]
"""A dict gives them names."""


def enter(agents: Players, game: Game | str | None, anchor: str | None) -> Field:
    """Check and name the entrants. Each is made once, so mistakes show and code compiles early."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        raise InputError(f"give a list of agents, or a dict of them by name, not {quote(agents)}")
    if len(agents) > _MOST_AGENTS:
        raise InputError(f"a tournament takes up to {_MOST_AGENTS} agents, not {len(agents)}")
    if not agents:
        raise InputError("the list of agents is empty")
    named = list(agents.items()) if isinstance(agents, Mapping) else [("", one) for one in agents]
    game = shared_game([player for _, player in named], game)
    entrants = [_entrant(str(name), player, game) for name, player in named]
    names = [entrant.name for entrant in entrants]
    if anchor is None:
        identities = [entrant.identity for entrant in entrants]
        number = next((identities.index(name) for name in BASELINES if name in identities), 0)
    elif anchor in names:
        number = names.index(anchor)
    else:
        number = _join(entrants, anchor, game)
    for name, count in collections.Counter(entrant.name for entrant in entrants).items():
        if count > 1:
            raise InputError(f"{name} is entered twice; in Python, a dict gives each its own name")
    return Field(game, entrants, number)


def _join(entrants: list[Entrant], spec: str, game: Game) -> int:
    """The number of the entrant with this spec, which is added if there is none."""
    try:
        anchor = _entrant("", spec, game)
    except InputError as error:
        raise InputError(f"the anchor: {error}") from None
    if anchor.identity not in [entrant.identity for entrant in entrants]:
        entrants.append(anchor)
    return [entrant.identity for entrant in entrants].index(anchor.identity)


def _entrant(name: str, player: Player, game: Game) -> Entrant:
    with contextlib.redirect_stdout(sys.stderr):
        agent = make_agent(player, game, seed=0)
    identity, spec = agent.name, None
    if isinstance(player, str | os.PathLike):
        spec = absolute_spec(player)
        if is_model_file(player):
            identity = _model_identity(player)
            player = agent  # Its file may be trained on while the tournament runs.
        elif is_pretrained(player):
            identity = f"{identity} with {_checksum(pretrained_path(game))}"
    own_code = agent if spec is None or code_in(spec) else None
    return Entrant(name or agent.name, player, identity, spec, own_code)


def relocated(spec: str, identity: str, folder: Path, named: Sequence[str]) -> str:
    """A stored spec, or else one for the same model in its new place.

    That is among the `named` specs, or it has moved along with the tournament's folder: then its
    path ends as before, below one of the folders around that one.
    """
    if not spec.startswith(FILE_PREFIX):
        return spec
    suffix = "".join(str(identity).partition(":")[1:])
    parts = Path(spec.removeprefix(FILE_PREFIX).removesuffix(suffix)).parts
    around = [folder.absolute(), *folder.absolute().parents, Path.cwd()]
    places = [home.joinpath(*parts[cut:]) for cut in range(1, len(parts) + 1) for home in around]
    for candidate in [spec, *named, *(f"{FILE_PREFIX}{place}{suffix}" for place in places)]:
        with contextlib.suppress(InputError, OSError):
            if is_model_file(candidate) and _model_identity(candidate) == identity:
                return absolute_spec(candidate)
    raise InputError(
        f"the model that played as {spec.removeprefix(FILE_PREFIX)} is no longer there: "
        "give its new path before --resume"
    )


def _model_identity(spec: AgentSpec) -> str:
    path, options = path_and_options(spec)
    return with_options(_checksum(model_file(path)), options)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return f"the model {hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
