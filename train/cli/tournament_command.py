"""`osotrio tournament`."""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import tyro

from osotrio.agents import crossplay, tournament
from osotrio.agents.arena.tournaments.entrants import relocated
from osotrio.agents.arena.tournaments.folder import TournamentFolder
from osotrio.agents.players.specs import (
    FILE_PREFIX,
    absolute_spec,
    code_in,
    file_spec,
    path_and_options,
)
from osotrio.envs import InputError
from osotrio.train.cli.output import only_results, show
from osotrio.train.cli.parsing import Json, Quiet, Words, parse, shown_as
from osotrio.train.runs.folder import RunFolder
from osotrio.train.util.errors import resumable, resume_hint
from osotrio.train.util.stopping import stopping_on_signals
from osotrio.util.folders import DEFAULT_PARENT, create_numbered
from osotrio.util.progress import say

_STORED = ("game", "games", "seed", "opening_moves", "first_player", "move_seconds", "anchor")


@dataclasses.dataclass(frozen=True)
class TournamentArguments:
    """Play each agent against each other, from every seat over the same openings, and rate them."""

    agents: Annotated[Words, shown_as("AGENT ...")] = ()
    """Specs such as minimax:depth=2, run folders, model files, or python:module.attribute."""
    checkpoints: Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], shown_as("RUN")] = ()
    """Enter each model that this run kept on the way. It takes options, and can be repeated."""
    game: str | None = None
    """A game spec. By default a trained agent's own."""
    games: int | None = None
    """Games between each pair, rounded up so that the seats rotate fully. By default 100."""
    crossplay: bool = False
    """Play --games games in every seating, of up to 4,096, and give the payoffs, not ratings."""
    seed: int | None = None
    """Fixes the openings and the agents' choices. By default 0."""
    opening_moves: int | None = None
    """Random moves at the start of each game. By default 2."""
    first_player: str | None = None
    """Who starts: a seat, random or alternate. By default 0."""
    move_seconds: float | None = None
    """A mover who takes longer over one action forfeits."""
    anchor: str | None = None
    """The agent rated 0, entered if need be. By default random, greedy, minimax or the first."""
    workers: int | None = None
    """Processes. By default one a core, or one for each CPU of the cluster."""
    ray: str | None = None
    """Play on this Ray cluster: local, auto, HOST:PORT or ray://HOST:PORT."""
    out: Path | None = None
    """The folder for games and results. By default runs/tournament-N."""
    resume: Path | None = None
    """Go on with the tournament in this folder."""
    json: Json = False
    quiet: Quiet = False


def run(arguments: Sequence[str]) -> None:
    given = parse(TournamentArguments, "tournament", arguments)
    settings = {name: value for name in _STORED if (value := getattr(given, name)) is not None}
    chosen = TournamentFolder.chosen(given.out, given.resume)
    if given.resume:
        agents, stored = _resumed(given, given.resume.expanduser())
        settings = stored | settings
    else:
        agents = _named(given)
    play: Any = tournament
    if settings.pop("crossplay", False) or given.crossplay:
        if given.anchor is not None:
            raise InputError("--anchor has no effect with cross-play, which gives no ratings")
        play, _ = crossplay, settings.pop("anchor", None)
    had_parent = DEFAULT_PARENT.exists()
    folder = chosen or create_numbered("tournament")
    again = {code: spec for spec in agents.values() if (code := code_in(spec))}
    hint = functools.partial(resume_hint, folder, given.ray, "tournament", list(again.values()))
    settings |= {"out": folder, "workers": given.workers, "ray": given.ray}
    try:
        with (
            resumable(TournamentFolder(folder), hint, "any finished games are saved"),
            stopping_on_signals(),
            only_results(),
        ):
            results = play(agents, **settings)
    finally:
        if not chosen:
            with contextlib.suppress(OSError):  # It is empty only after a mistake in the arguments.
                folder.rmdir()
                if not had_parent:
                    DEFAULT_PARENT.rmdir()
    show(results, given.json)
    say(f"The games, results.csv and results.png are in {folder}")


def _named(given: TournamentArguments) -> dict[str, Any]:
    named: list[tuple[str, Any]] = [(spec, spec) for spec in given.agents]
    for spec in given.checkpoints:
        path, options = path_and_options(FILE_PREFIX + spec)
        run, folder = str(path), RunFolder(path)
        if not folder.model.is_file():
            raise InputError(f"{run} is not a run folder: it has no {folder.model.name}")
        label = Path(run).resolve().name if len(given.checkpoints) == 1 else run.rstrip("/")
        kept = [(f"{label}@{steps}", path) for steps, path in folder.kept_by_steps().items()]
        if not kept:
            say(f"{run} kept no checkpoints, so its last model plays alone")
        named += [
            (name, file_spec(path, options)) for name, path in kept or [(label, folder.model)]
        ]
    for name, count in collections.Counter(name for name, _ in named).items():
        if count > 1:
            raise InputError(f"{name} is entered twice")
    return dict(named)


def _resumed(given: TournamentArguments, path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The stored agents and settings."""
    stored = TournamentFolder(path).read_settings()
    try:
        agents = dict(zip(stored["agents"], stored["specs"], strict=True))
        identities = dict(zip(agents, stored["identities"], strict=True))
        is_whole = stored["anchor"] in agents
    except (KeyError, TypeError, ValueError):
        is_whole = False
    if not is_whole:
        raise InputError(f"the tournament.json in {path} is damaged: it does not list its agents")
    for name, spec in agents.items():
        if not isinstance(spec, str):
            raise InputError(f"{name} was an object in Python, so go on with the same call there")
        if code_in(spec) and code_in(spec) not in map(code_in, given.agents + given.checkpoints):
            raise InputError(f"no file makes osotrio import code, so name this agent again: {spec}")
    known = [*agents, *agents.values()]
    agents = {
        name: relocated(spec, identities[name], path, given.agents) for name, spec in agents.items()
    }
    for spec in given.agents:
        if spec not in known and absolute_spec(spec) not in agents.values():
            raise InputError(f"{spec} does not play in the tournament in {path}")
    return agents, {name: stored[name] for name in (*_STORED, "crossplay") if name in stored}
