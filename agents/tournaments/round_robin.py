"""`tournament`: every agent against every other, from every seat over the same openings."""

import collections
import contextlib
import dataclasses
import hashlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

from osotrio.agents.agent import Agent
from osotrio.agents.factory import BASELINES, Player, make_agent, shared_game, split_model_spec
from osotrio.agents.matches.evaluation import GameCount, opening_length
from osotrio.agents.matches.records import GameRecord
from osotrio.agents.neural.architecture import model_file
from osotrio.agents.tournaments.games import Batch
from osotrio.agents.tournaments.schedule import Fixture, Schedule, Settings, make_schedule
from osotrio.agents.tournaments.standings import Tournament, tally
from osotrio.agents.tournaments.workers import play_batches
from osotrio.envs import Game, InputError
from osotrio.envs.core.errors import quote
from osotrio.envs.core.files import locked
from osotrio.envs.core.machine import cores
from osotrio.envs.core.options import Range, Seconds, Seed, checked
from osotrio.envs.core.referee import FirstPlayer, checked_seat_rule

_MOST_AGENTS = 64
_OPENINGS_PER_BATCH = 5


def tournament(
    agents: Sequence[Player] | Mapping[str, Player],
    game: Game | str | None = None,
    *,
    games: int = 100,
    seed: int = 0,
    opening_moves: int = 2,
    first_player: FirstPlayer = 0,
    move_seconds: float | None = None,
    anchor: str | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Tournament:
    """Each pair plays `games` games, rounded up so that the seats rotate fully.

    `out` keeps the games as they finish, and the same call then goes on from there.
    `on_progress` is told how many games are finished, and how many there are.
    """
    workers = checked("workers", workers, Annotated[int, Range(1, 1024)] | None) or cores()
    game, players, made = _enter(agents, game, anchor)
    names = tuple(players)
    settings = Settings(
        game=game.spec,
        agents=names,
        games=checked("games", games, GameCount),
        seed=checked("seed", seed, Seed),
        opening_moves=opening_length(game, opening_moves),
        first_player=checked_seat_rule(game, "first_player", first_player),
        move_seconds=checked("move_seconds", move_seconds, Seconds | None),
    )
    anchor = _anchor(names, game, anchor)
    schedule = make_schedule(game, settings)
    with contextlib.ExitStack() as held:
        folder, records = None, {}
        if out is not None:
            from osotrio.agents.tournaments.folder import TournamentFolder

            folder = TournamentFolder(Path(out).expanduser())
            folder.require_usable()
            held.enter_context(locked(folder.path, "playing a tournament"))
            records = _match_up(
                folder.begin(settings, _checksums(players), anchor), schedule, settings
            )
        batches = _batches(schedule, settings, list(players.values()), records)
        finished = held.enter_context(contextlib.closing(play_batches(batches, workers)))
        report = on_progress or (lambda done, total: None)
        report(len(records), len(schedule.fixtures))
        for batch in finished:
            new = {record.seed: record for record in batch if record.seed not in records}
            if folder:
                folder.add(list(new.values()))
            records |= new
            report(len(records), len(schedule.fixtures))
        played = [(fixture, records[fixture.seed]) for fixture in schedule.fixtures]
        deterministic = [agent.deterministic for agent in made]
        results = tally(game, settings, played, names.index(anchor), deterministic)
        if folder:
            folder.finish(results)
    return dataclasses.replace(results, folder=folder.path if folder else None)


def _enter(
    agents: Sequence[Player] | Mapping[str, Player], game: Game | str | None, anchor: str | None
) -> tuple[Game, dict[str, Player], list[Agent]]:
    """Each is made once here, so that mistakes show early and workers need not compile."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        raise InputError(f"give a list of agents, or a dict of them by name, not {quote(agents)}")
    players = list(agents.values() if isinstance(agents, Mapping) else agents)
    if len(players) > _MOST_AGENTS:
        raise InputError(f"a tournament takes up to {_MOST_AGENTS} agents, not {len(players)}")
    game = shared_game(players, game)
    with contextlib.redirect_stdout(sys.stderr):
        made = [make_agent(player, game, seed=0) for player in players]
    names = (
        list(map(str, agents)) if isinstance(agents, Mapping) else [agent.name for agent in made]
    )
    if anchor is not None and anchor not in names:
        try:
            extra = make_agent(anchor, game, seed=0)
        except InputError as error:
            raise InputError(f"the anchor: {error}") from None
        if extra.name not in names:
            names, players, made = [*names, extra.name], [*players, anchor], [*made, extra]
    for name, count in collections.Counter(names).items():
        if count > 1:
            raise InputError(f"{name} is entered twice")
    if len(names) < 2:
        raise InputError("a tournament needs at least two agents")
    return game, dict(zip(names, players, strict=True)), made


def _anchor(names: Sequence[str], game: Game, anchor: str | None) -> str:
    if anchor is None:
        return next(name for name in (*BASELINES, *names) if name in names)
    return anchor if anchor in names else make_agent(anchor, game).name


def _checksums(players: Mapping[str, Player]) -> dict[str, str]:
    checksums = {}
    for name, player in players.items():
        trained = split_model_spec(player) if isinstance(player, str | os.PathLike) else None
        if trained and trained[0]:
            checksums[name] = hashlib.sha256(model_file(trained[0]).read_bytes()).hexdigest()
    return checksums


def _match_up(
    stored: Sequence[GameRecord], schedule: Schedule, settings: Settings
) -> dict[int | None, GameRecord]:
    seatings = {
        fixture.seed: tuple(settings.agents[agent] for agent in fixture.seating)
        for fixture in schedule.fixtures
    }
    for number, record in enumerate(stored, start=1):
        fits = record.agents == seatings.get(record.seed or 0) and record.game == settings.game
        if not fits or record.returns is None:
            raise InputError(f"record {number} in games.jsonl is not a game of this tournament")
    return {record.seed: record for record in stored}


def _batches(
    schedule: Schedule,
    settings: Settings,
    players: Sequence[Player],
    done: Mapping[int | None, object],
) -> list[Batch]:
    """A batch with a game missing is played whole, so that its agents see what they would have."""
    groups: dict[object, list[Fixture]] = collections.defaultdict(list)
    for fixture in schedule.fixtures:
        groups[fixture.opening // _OPENINGS_PER_BATCH, fixture.pair].append(fixture)
    return [
        Batch(
            {number: players[number] for number in fixtures[0].pair},
            settings.agents,
            [(fixture, schedule.openings[fixture.opening]) for fixture in fixtures],
            settings.move_seconds,
        )
        for fixtures in groups.values()
        if any(fixture.seed not in done for fixture in fixtures)
    ]
