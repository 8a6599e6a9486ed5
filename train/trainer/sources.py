"""What a run takes from outside its settings: a user's code, first weights and opponents."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from osotrio.agents.networks.shipped import default_simulations, pretrained_path
from osotrio.agents.players.factory import make_agent, portable
from osotrio.agents.players.fingerprint import fingerprint
from osotrio.agents.players.specs import (
    FILE_PREFIX,
    code_in,
    file_spec,
    frozen_spec,
    is_pretrained,
    path_and_options,
)
from osotrio.envs import Game
from osotrio.envs.util import checked
from osotrio.envs.util.options import parse_spec
from osotrio.envs.util.references import OBJECT_PREFIX, Reference, imported, names_code
from osotrio.envs.util.waits import interrupt_deferred
from osotrio.train.ppo.settings import SELF, ResolvedPpo
from osotrio.train.runs.folder import RunFolder
from osotrio.train.trainer.config import Plan
from osotrio.train.trainer.init import read_init
from osotrio.train.util.progress import Display


class _FromFile(Reference):
    """An opponent whose model the run keeps a copy of."""


def announce_imports(plans: Iterable[Plan], typed: Any, file: object) -> None:
    """Say, even when quiet, what code a file names that the user did not."""
    named = dict.fromkeys(code for plan in plans for code in _code_in(vars(plan.settings)))
    for code in named:
        if code not in _code_in(typed):
            Display(quiet=False).say(f"Importing {code}, which {file} names")


def with_sources(plan: Plan, folder: RunFolder | None) -> Plan:
    """The plan with all of that loaded into `Reference`s. `folder` is that of a run under way."""
    settings, init = plan.settings, plan.init
    if names_code(settings.network):
        settings = dataclasses.replace(settings, network=imported(settings.network))
    if isinstance(settings, ResolvedPpo) and (opponents := settings.opponents):
        loaded = [_opponent(spec, plan.game, folder, at) for at, spec in enumerate(opponents)]
        settings = dataclasses.replace(settings, opponents=tuple(loaded))
    if init and not (folder and folder.checkpoint.exists()):
        init = Reference(init, read_init(init, plan.game, vars(settings)))
    return dataclasses.replace(plan, settings=settings, init=init)


def try_sources(plan: Plan) -> None:
    """Refuse a loaded plan whose network, first weights or opponents could not be used."""
    for spec in getattr(plan.settings, "opponents", None) or ():
        if spec != SELF:
            make_agent(spec, plan.game)
    if names_code(plan.settings.network) or isinstance(plan.init, Reference):
        with interrupt_deferred():  # Importing takes seconds, and our own networks need no trial.
            from osotrio.agents.networks.building import new_model
            from osotrio.agents.networks.transfer import start_from

        model = new_model(plan.game, plan.settings.architecture(plan.planes))
        if isinstance(plan.init, Reference):
            start_from(plan.init.target, model)


def opponents_from_files(plan: Plan) -> dict[int, Any]:
    """The loaded agents that came from model files, by their place among the opponents."""
    opponents = enumerate(getattr(plan.settings, "opponents", None) or ())
    return {at: spec.target for at, spec in opponents if isinstance(spec, _FromFile)}


def runs_users_code(plan: Plan) -> bool:
    opponents = getattr(plan.settings, "opponents", None) or ()
    return any(names_code(each) or code_in(each) for each in (plan.settings.network, *opponents))


def fingerprints_of(plan: Plan, only_opponents: bool = False) -> dict[str, str]:
    """Those of what a loaded plan takes from outside, by what a message calls each."""
    opponents = enumerate(getattr(plan.settings, "opponents", None) or (), start=1)
    sources = {f"opponent {place}": spec for place, spec in opponents}
    if not only_opponents:
        sources |= {"the network": plan.settings.network, "the init": plan.init}
    return {
        name: fingerprint(each) for name, each in sources.items() if isinstance(each, Reference)
    }


def carried(stored: Any, given: Any) -> Any:
    """Stored settings, with the objects that `given` has for their names."""
    if isinstance(stored, Mapping):
        return {name: carried(value, given.get(name)) for name, value in stored.items()}
    if isinstance(stored, tuple) and isinstance(given, tuple) and len(stored) == len(given):
        return tuple(map(carried, stored, given))
    return given if isinstance(given, Reference) else stored


def _opponent(spec: str, game: Game, folder: RunFolder | None, place: int) -> str:
    if spec.startswith(OBJECT_PREFIX):
        return imported(spec)
    kept = folder.opponent(place) if folder and folder.opponent(place).exists() else None
    if is_pretrained(spec):
        if kept is None and folder and folder.checkpoint.exists():
            return Reference(spec, frozen_spec(spec))
        path, options = pretrained_path(game), parse_spec(spec, "agent")[1]
        if "seconds" not in options:
            options.setdefault("simulations", str(default_simulations(game)))
        if checked("simulations", options.get("simulations", 1), int):
            options.setdefault("solver", "true")
    elif spec.startswith(FILE_PREFIX):
        path, options = path_and_options(spec)
    else:
        return spec if spec == SELF else portable(spec, game)
    return _FromFile(spec, make_agent(file_spec(kept or path, options), game))


def _code_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _code_in(each)
    elif not isinstance(value, Reference) and (code := code_in(value)):
        yield code
