"""Who plays in a tournament."""

import collections
import contextlib
import hashlib
import os
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from osotrio.agents.factory import BASELINES, Player, make_agent, shared_game, split_model_spec
from osotrio.agents.neural.architecture import model_file
from osotrio.envs import Game, InputError
from osotrio.envs.core.errors import quote

_MOST_AGENTS = 64


class Entrant(NamedTuple):
    name: str
    player: Player
    identity: str
    """What must be the same when a tournament goes on: a spec, or a model's checksum."""
    spec: str | None
    """It makes the agent again, from any folder. None for an object."""
    deterministic: bool


class Field(NamedTuple):
    game: Game
    entrants: list[Entrant]
    anchor: int


def enter(
    agents: Sequence[Player] | Mapping[str, Player], game: Game | str | None, anchor: str | None
) -> Field:
    """Each is made once here, so that mistakes show early and workers need not compile."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        raise InputError(f"give a list of agents, or a dict of them by name, not {quote(agents)}")
    if len(agents) > _MOST_AGENTS:
        raise InputError(f"a tournament takes up to {_MOST_AGENTS} agents, not {len(agents)}")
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
    if len(entrants) < 2:
        raise InputError("a tournament needs at least two agents")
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
        spec = os.fspath(player)
        path, options = split_model_spec(player) or (None, {})
        if path:
            listed = ",".join(f"{key}={value}" for key, value in options.items())
            suffix, content = f":{listed}" * bool(listed), model_file(path).read_bytes()
            identity = f"the model {hashlib.sha256(content).hexdigest()[:16]}{suffix}"
            spec = f"file:{path.absolute()}{suffix}"
    return Entrant(name or agent.name, player, identity, spec, agent.deterministic)
