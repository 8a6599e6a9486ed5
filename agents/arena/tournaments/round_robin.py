"""`tournament` and `crossplay`: agents in every seat, over the same openings."""

import collections
import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from signal import SIGINT
from typing import TypeVar

from osotrio.agents.arena.evaluation import GameCount
from osotrio.agents.arena.records import GameRecord
from osotrio.agents.arena.scoring import Played
from osotrio.agents.arena.tournaments.batches import Batch, play_batches
from osotrio.agents.arena.tournaments.entrants import Field, Players, enter
from osotrio.agents.arena.tournaments.folder import TournamentFolder
from osotrio.agents.arena.tournaments.payoffs import CrossPlay
from osotrio.agents.arena.tournaments.results import Tournament
from osotrio.agents.arena.tournaments.schedule import Fixture, Schedule, Settings, make_schedule
from osotrio.agents.arena.tournaments.standings import tally
from osotrio.agents.parallel import WorkerCount, cluster_at
from osotrio.envs import Game, InputError
from osotrio.envs.core.referee import FirstPlayer, checked_seat_rule
from osotrio.envs.core.starts import opening_length
from osotrio.util import Seconds, Seed, checked
from osotrio.util.interrupts import StoppedError
from osotrio.util.machine import cores
from osotrio.util.progress import Task, progress, quietly, say

Results = TypeVar("Results", Tournament, CrossPlay)

_OPENINGS_PER_BATCH = 5


def tournament(
    agents: Players,
    game: Game | str | None = None,
    *,
    games: int = 100,
    seed: int = 0,
    opening_moves: int = 2,
    first_player: FirstPlayer = 0,
    move_seconds: float | None = None,
    anchor: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    out: str | os.PathLike[str] | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    quiet: bool = False,
) -> Tournament:
    """Play a round robin of up to 64 agents and 200,000 games, and rate the agents.

    Args:
        agents: A list of what `make_agent` takes, or a dict that names them.
        game: A game or its spec. By default a trained agent's own.
        games: For each pair, rounded up so that the seats rotate fully.
        seed: Fixes every game, with any number of workers, unless an agent plays by the clock or
            draws on a global generator. An agent's own generators are seeded for each batch.
        opening_moves: Random moves at the start of each game.
        first_player: As in the environments.
        move_seconds: An agent that takes longer over a move forfeits. On Linux and macOS, one that
            hangs in Python is broken off a second later.
        anchor: The agent that is rated 0. By default the first of random, greedy and minimax that
            plays, or else the first agent.
        workers: Processes. By default one a core, or one for each CPU of the cluster.
        ray: The address of a Ray cluster to play on.
        out: A folder that keeps the games as they finish. The same call then goes on from there.
        on_progress: Is told how many games are finished, and how many there are.
        quiet: Whether to show no progress.
    """
    with quietly(quiet):
        field = enter(agents, game, anchor)
        if len(field.entrants) < 2:
            raise InputError("a tournament needs at least two agents")
        settings = _settings(field, games, seed, opening_moves, first_player, move_seconds)
        summarize = functools.partial(tally, anchor=field.anchor)
        return _play(field, settings, summarize, workers, ray, out, on_progress)


def crossplay(
    agents: Players,
    game: Game | str | None = None,
    *,
    games: int = 100,
    seed: int = 0,
    opening_moves: int = 2,
    first_player: FirstPlayer = 0,
    move_seconds: float | None = None,
    workers: int | None = None,
    ray: str | None = None,
    out: str | os.PathLike[str] | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    quiet: bool = False,
) -> CrossPlay:
    """Measure the payoff tensor, from `games` games in every seating, with repetition.

    There may be 4,096 seatings: 64 agents with two players, 16 with three, and 8 with four. In
    teams, partners may differ. The other arguments and limits are those of `tournament`.
    """
    with quietly(quiet):
        field = enter(agents, game, None)
        settings = _settings(field, games, seed, opening_moves, first_player, move_seconds)
        settings = dataclasses.replace(settings, crossplay=True)
        return _play(field, settings, CrossPlay.of, workers, ray, out, on_progress)


def _settings(
    field: Field,
    games: int,
    seed: int,
    opening_moves: int,
    first_player: FirstPlayer,
    move_seconds: float | None,
) -> Settings:
    return Settings(
        game=field.game.spec,
        agents=tuple(entrant.name for entrant in field.entrants),
        games=checked("games", games, GameCount),
        seed=checked("seed", seed, Seed),
        opening_moves=opening_length(field.game, opening_moves),
        first_player=checked_seat_rule(field.game, "first_player", first_player),
        move_seconds=checked("move_seconds", move_seconds, Seconds | None),
    )


def _play(
    field: Field,
    settings: Settings,
    summarize: Callable[[Settings, Sequence[Played]], Results],
    workers: int | None,
    ray: str | None,
    out: str | os.PathLike[str] | None,
    on_progress: Callable[[int, int], None] | None,
) -> Results:
    game, workers = field.game, checked("workers", workers, WorkerCount | None)
    folder = None if out is None else TournamentFolder(checked("out", out, Path))
    schedule = make_schedule(game, settings)
    records: dict[int | None, GameRecord] = {}
    total = len(schedule.fixtures)

    def report(task: Task) -> None:
        task.count(len(records), total, "games")
        if on_progress:
            on_progress(len(records), total)

    with progress("playing") as task, contextlib.ExitStack() as held:
        cluster = held.enter_context(cluster_at(checked("ray", ray, str | None), workers))
        if folder:
            folder.require_usable()
            folder.require_room(total, game, settings.agents)
            held.enter_context(folder.claimed())
            stored = held.enter_context(folder.begun(settings, field))
            if records := _match_up(stored, schedule, settings):
                say(f"{len(records):,} of {total:,} games were already there")
        batches = _batches(schedule, settings, records)
        finished = play_batches(batches, field, workers or cores(), cluster)
        held.callback(finished.close)
        try:
            report(task)
            for batch in finished:
                new = {record.seed: record for record in batch if record.seed not in records}
                if folder:
                    folder.add(list(new.values()))
                records |= new
                report(task)
        except KeyboardInterrupt as stop:
            kept = (
                f"which are saved in {folder.path}; go on with the same call"
                if folder
                else "which are not saved; to be able to go on, give a folder as out"
            )
            message = f"stopped after {len(records):,} of {total:,} games, {kept}"
            raise StoppedError(message, getattr(stop, "signal", SIGINT)) from None
        played = [
            Played(seating, records[key], opening, schedule.openings[opening])
            for seating, opening, key in schedule.fixtures
        ]
        results = summarize(settings, played)
        if folder:
            folder.finish(results)
    return dataclasses.replace(results, folder=folder.path if folder else None)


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
    schedule: Schedule, settings: Settings, done: Mapping[int | None, object]
) -> list[Batch]:
    """The batches that lack a game. Each is played whole, as it would have been."""
    groups: dict[object, list[Fixture]] = collections.defaultdict(list)
    for fixture in schedule.fixtures:
        groups[fixture.opening // _OPENINGS_PER_BATCH, fixture.entrants].append(fixture)
    return [
        Batch(
            fixtures[0].entrants,
            settings,
            [(fixture, schedule.openings[fixture.opening]) for fixture in fixtures],
        )
        for fixtures in groups.values()
        if any(fixture.seed not in done for fixture in fixtures)
    ]
