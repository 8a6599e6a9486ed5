"""`evaluate`: one agent against an opponent, from every seat over the same openings."""

import math
import time
from collections.abc import Callable
from typing import Annotated

import numpy as np

from osotrio.agents.factory import Player, make_agent
from osotrio.agents.matches.results import Evaluation, GameResult, Tally
from osotrio.agents.matches.runner import play_out, random_opening
from osotrio.envs import Game
from osotrio.envs.core.options import Range, Seed, checked
from osotrio.envs.core.referee import Clock, FirstPlayer, Illegal, Referee, Starters
from osotrio.envs.core.registry import as_game

GameCount = Annotated[int, Range(1, 1_000_000)]

_GAMES_AT_ONCE = 100
_DETERMINISTIC_OPENING_MOVES = 2


def evaluate(
    agent: Player,
    opponent: Player,
    game: Game | str | None = None,
    *,
    games: int = 400,
    seed: int = 0,
    opening_moves: int | None = None,
    first_player: FirstPlayer = 0,
    move_seconds: float | None = None,
    illegal: Illegal = "raise",
    clock: Clock = time.monotonic,
    on_progress: Callable[[int], None] | None = None,
) -> Evaluation:
    """Play `games` games, rounded up so that each seat gets the same number.

    Each game begins with `opening_moves` random moves: by default none, or two between
    deterministic agents. `on_progress` is told how many more games have just finished.
    """
    games, seed = checked("games", games, GameCount), checked("seed", seed, Seed)
    referee = Referee(move_seconds, illegal, clock)
    seeds = np.random.SeedSequence(seed).generate_state(4).tolist()
    agent_seed, opponent_seed, opening_seed, starter_seed = seeds
    agent = make_agent(agent, game, agent_seed)
    game = agent.game if game is None else as_game(game)
    opponent = make_agent(opponent, game, opponent_seed)
    deterministic = agent.deterministic and opponent.deterministic
    if opening_moves is None:
        opening_moves = _DETERMINISTIC_OPENING_MOVES if deterministic else 0
    opening_moves = opening_length(game, opening_moves)

    starters = Starters(game, first_player)
    starters.reseed(starter_seed)
    rng = np.random.default_rng(opening_seed)
    by_seat: dict[int, list[GameResult]] = {
        game.sides.index(side): [] for side in dict.fromkeys(game.sides)
    }
    per_seat = math.ceil(games / len(by_seat))
    for played in range(0, per_seat, _GAMES_AT_ONCE):
        count = min(_GAMES_AT_ONCE, per_seat - played)
        openings = [random_opening(game, starters.take(), opening_moves, rng) for _ in range(count)]
        for seat, results in by_seat.items():
            playouts = [opening.clone() for opening in openings]
            seating = [agent if side == game.sides[seat] else opponent for side in game.sides]
            play_out(playouts, seating, referee)
            results += [GameResult.of(playout, seat) for playout in playouts]
            if on_progress:
                on_progress(count)

    counted = _without_repeats(list(by_seat.values()), deterministic)
    everything = [result for results in counted for result in results]
    return Evaluation(
        game=game.spec,
        agent=agent.name,
        opponent=opponent.name,
        seed=seed,
        opening_moves=opening_moves,
        repeats_dropped=per_seat * len(by_seat) - len(everything),
        seats=tuple(Tally.of(results) for results in counted),
        total=Tally.of(everything),
    )


def opening_length(game: Game, moves: object) -> int:
    return int(checked("opening_moves", moves, Annotated[int, Range(0, game.max_moves - 1)]))


def _without_repeats(
    by_seat: list[list[GameResult]], deterministic: bool
) -> list[list[GameResult]]:
    """Chance may repeat a game, and each repeat is evidence. Without chance, none is."""
    distinct = [list(dict.fromkeys(results)) for results in by_seat]
    never_varied = all(len(results) == 1 for results in distinct)
    return distinct if deterministic or never_varied else by_seat
