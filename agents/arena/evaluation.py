"""`evaluate`: one agent against opponents, from every seat over the same openings."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated

import numpy as np

from osotrio.agents.arena.loop import Arena
from osotrio.agents.arena.records import require_recordable
from osotrio.agents.arena.results import Evaluation, Tally
from osotrio.agents.arena.scoring import Played, without_repeats
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.factory import Player, make_agent
from osotrio.agents.search.openings import random_opening
from osotrio.envs import Game, InputError, State
from osotrio.envs.core.referee import Clock, FirstPlayer, FirstPlayers, Illegal, Referee
from osotrio.envs.core.registry import as_game
from osotrio.envs.core.starts import Start, checked_starts, opening_length
from osotrio.util import Range, Seed, checked
from osotrio.util.progress import progress, quietly

GameCount = Annotated[int, Range(1, 1_000_000)]

_ROUNDS_AT_ONCE = 100
_DETERMINISTIC_OPENING_MOVES = 2


def evaluate(
    agent: Player,
    opponent: Player | Sequence[Player],
    game: Game | str | None = None,
    *,
    games: int = 400,
    seed: int = 0,
    openings: Sequence[Start] | None = None,
    opening_moves: int | None = None,
    first_player: FirstPlayer = 0,
    move_seconds: float | None = None,
    illegal: Illegal = "raise",
    clock: Clock = time.monotonic,
    records: bool = False,
    on_progress: Callable[[int], None] | None = None,
    quiet: bool = False,
) -> Evaluation:
    """Play an agent against opponents, from every seat over the same openings.

    Args:
        agent: Anything that `make_agent` takes. In teams it plays both partners.
        opponent: One agent for all the other sides, or a list with one for each, in the order in
            which they follow the agent.
        game: A game or its spec. By default that of a trained agent or an `Agent`.
        games: At most a million. It is rounded up so that the seats get equal shares.
        seed: Fixes the openings, and the agents that are given as specs.
        openings: Positions to begin from. Each is used at least once from every seat, and equally
            often as far as `games` allows. Returns include any points scored before.
        opening_moves: Random moves at the start of each game. By default none, or two on the empty
            board between deterministic agents.
        first_player: As in the environments. So are `move_seconds`, `illegal` and `clock`.
        records: Whether the result keeps each counted game.
        on_progress: Is told how many more games have just finished.
        quiet: Whether to show no progress.
    """
    games, seed = checked("games", games, GameCount), checked("seed", seed, Seed)
    arena = Arena(Referee(move_seconds, illegal, clock))
    agent_seed, opponent_seed, *seeds = np.random.SeedSequence(seed).generate_state(4).tolist()
    if game is None and isinstance(openings, Sequence) and openings:
        game = getattr(openings[0], "game", None)
    with quietly(quiet):
        agent = make_agent(agent, game, agent_seed)
        game = agent.game if game is None else as_game(game)
        opponents = _opponents(opponent, game, opponent_seed)
    players = [agent, *opponents]
    starts = [] if openings is None else checked_starts(game, "openings", openings, first_player)
    if keeps_records := checked("records", records, bool):
        for start in starts:
            require_recordable(start)
    if opening_moves is None:
        would_repeat = all(each.deterministic for each in players) and not starts
        opening_moves = _DETERMINISTIC_OPENING_MOVES if would_repeat else 0
    opening_moves = opening_length(game, opening_moves)

    seatings = [
        tuple(min((side - own) % game.num_sides, len(opponents)) for side in game.sides)
        for own in range(game.num_sides)
    ]
    count = max(math.ceil(games / len(seatings)), len(starts))
    rounds = _rounds(game, count, starts, first_player, opening_moves, *seeds)
    played, strata = list[Played](), list[int]()
    total = count * len(seatings)

    def report(share: float) -> None:
        task.update((len(played) + share * len(batch)) / total, f"{total:,} games")

    with progress(f"playing {', '.join(str(each.name) for each in opponents)}", quiet) as task:
        while batch := list(itertools.islice(rounds, _ROUNDS_AT_ONCE)):
            first, positions = len(strata), [opening for opening, _ in batch]
            strata += [stratum for _, stratum in batch]
            for seating in seatings:
                seated = [players[number] for number in seating]
                names = [str(each.name) for each in seated]
                ends = arena.play(positions, seated, names, on_progress=report)
                played += (
                    Played(seating, *each) for each in zip(ends, itertools.count(first), positions)
                )
                if on_progress:
                    on_progress(len(batch))

    counted = without_repeats(played)
    by_seat = [[each for each in counted if each.seating == seating] for seating in seatings]
    strata = [strata[each.round] for each in by_seat[0]]
    most = game.max_margin if game.pays_margin else 1
    return Evaluation(
        game=game.spec,
        agent=agent.name,
        opponents=tuple(str(each.name) for each in opponents),
        seed=seed,
        opening_moves=opening_moves,
        repeats_dropped=len(played) - len(counted),
        seats=tuple(Tally.of([each], strata, most) for each in by_seat),
        total=Tally.of(by_seat, strata, most),
        openings=len(starts),
        records=tuple(each.record for each in counted) if keeps_records else (),
    )


def _opponents(given: Player | Sequence[Player], game: Game, seed: int) -> list[Agent]:
    if not isinstance(given, list | tuple):
        return [make_agent(given, game, seed)]
    if len(given) != game.num_sides - 1:
        raise InputError(
            f"{game.spec} has {game.num_sides} sides, so give one opponent, or a list of "
            f"{game.num_sides - 1} with one for each other side, not of {len(given)}"
        )
    return [make_agent(each, game, seed + place) for place, each in enumerate(given)]


def _rounds(
    game: Game,
    count: int,
    starts: Sequence[State],
    first_player: FirstPlayer,
    opening_moves: int,
    opening_seed: int,
    starter_seed: int,
) -> Iterator[tuple[State, int]]:
    """Each round's opening, which is played from every seat, and its stratum for the intervals.

    Later passes over the starts are shuffled, so an unfinished one is a fair sample: stratum -1.
    """
    rng, starters = np.random.default_rng(opening_seed), FirstPlayers(game, first_player)
    starters.reseed(starter_seed)
    period = len(starts) or (game.num_players if first_player == "alternate" else 1)
    later_order = np.random.default_rng(starter_seed).permutation(len(starts)).tolist()
    for number in range(count):
        place = later_order[number % period] if starts and number >= period else number % period
        start = starts[place] if starts else game.new_state(starters.take())
        is_in_whole_pass = number < count - count % period
        yield random_opening(start, opening_moves, rng), place if is_in_whole_pass else -1
