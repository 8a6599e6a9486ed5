"""Loads what a plan only names: a user's code, the first weights and the opponents."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from osotrio.agents.networks.model_file import StoredModel
from osotrio.agents.networks.shipped import default_simulations, pretrained_path
from osotrio.agents.players.factory import make_agent, portable
from osotrio.agents.players.fingerprint import fingerprint
from osotrio.agents.players.specs import (
    FILE_PREFIX,
    code_in,
    file_spec,
    is_pretrained,
    path_and_options,
)
from osotrio.envs import Game
from osotrio.train.alphazero.settings import AlphaZeroSettings
from osotrio.train.ppo.settings import PpoSettings
from osotrio.train.runs.folder import RunFolder
from osotrio.train.trainer.plan import Plan, read_init
from osotrio.train.util.settings import SELF
from osotrio.util import checked
from osotrio.util.interrupts import loading_torch
from osotrio.util.naming import OBJECT_PREFIX, imported, names_code
from osotrio.util.options import parse_spec
from osotrio.util.progress import say


class Sources(NamedTuple):
    settings: PpoSettings | AlphaZeroSettings
    """The plan's, with objects in place of the names of code and of files."""
    init: StoredModel | None
    """None too once the run has a checkpoint."""

    def fingerprints(self, only_opponents: bool = False) -> dict[str, str]:
        """Those of all the objects, by what a message calls each."""
        opponents = enumerate(self.settings.opponents, start=1)
        sources: dict[str, Any] = {f"opponent {place}": each for place, each in opponents}
        if not only_opponents:
            sources |= {"the network": self.settings.network, "the init": self.init}
        return {
            name: fingerprint(each)
            for name, each in sources.items()
            if not isinstance(each, str | None)
        }


def load_sources(plan: Plan, folder: RunFolder | None) -> Sources:
    """`folder` is that of a run under way."""
    settings = plan.settings
    if names_code(settings.network):
        settings = dataclasses.replace(settings, network=imported(settings.network))
    if isinstance(settings, PpoSettings):
        loaded = [
            _opponent(each, plan.game, folder, at) for at, each in enumerate(settings.opponents)
        ]
        settings = dataclasses.replace(settings, opponents=tuple(loaded))
    has_begun = folder and folder.checkpoint.exists()
    return Sources(
        settings, read_init(plan.init, plan.game) if plan.init and not has_begun else None
    )


def try_sources(plan: Plan, sources: Sources) -> None:
    """Refuse a network, first weights or opponents that could not be used."""
    for opponent in sources.settings.opponents:
        if opponent != SELF:
            make_agent(opponent, plan.game)
    architecture = sources.settings.architecture(plan.planes)
    if sources.init or not architecture.is_ours:
        with loading_torch("training"):  # Our own networks need no trial.
            from osotrio.agents.networks.building import new_model
            from osotrio.agents.networks.transfer import start_from

        model = new_model(plan.game, architecture)
        if sources.init:
            start_from(sources.init, model)


def is_from_file(opponent: Any) -> bool:
    """Whether a plan's opponent is a model, of which the run keeps a copy."""
    return is_pretrained(opponent) or (
        isinstance(opponent, str) and opponent.startswith(FILE_PREFIX)
    )


def runs_users_code(plan: Plan) -> bool:
    players = (plan.settings.network, *plan.settings.opponents)
    return any(not isinstance(each, str) or code_in(each) for each in players)


def announce_imports(plans: Iterable[Plan], typed: Iterable[Any], file: object) -> None:
    """Say, even when quiet, what code a file names that is not among the values the user typed."""
    named = _code_in((plan.settings.network, plan.settings.opponents) for plan in plans)
    for code in sorted(set(named) - set(_code_in(typed))):
        say(f"Importing {code}, which {file} names", even_if_quiet=True)


def _opponent(player: Any, game: Game, folder: RunFolder | None, place: int) -> Any:
    if isinstance(player, str) and player.startswith(OBJECT_PREFIX):
        return imported(player)  # That says why it cannot.
    if not is_from_file(player):
        return player if player == SELF else portable(player, game)
    if is_pretrained(player):
        path, options = pretrained_path(game), parse_spec(player, "agent")[1]
        if "seconds" not in options:
            options.setdefault("simulations", str(default_simulations(game)))
        if checked("simulations", options.get("simulations", 1), int):
            options.setdefault("solver", "true")
    else:
        path, options = path_and_options(player)
    kept = folder.opponent(place) if folder and folder.opponent(place).exists() else None
    return make_agent(file_spec(kept or path, options), game)


def _code_in(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _code_in(value)
        elif code := code_in(value):
            yield code
