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

ROUNDS_AT_ONCE = 100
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
    games = checked("games", games, GameCount)
    referee = Referee(move_seconds, illegal, clock)
    match = Match(agent, opponent, game, seed, opening_moves, first_player, referee)
    rounds = math.ceil(games / match.seats)
    while match.rounds < rounds:
        match.play(min(ROUNDS_AT_ONCE, rounds - match.rounds), on_progress)
    return match.evaluation()


class Match:
    """An evaluation under way. A round is one opening, played once from each of the seats."""

    def __init__(
        self,
        agent: Player,
        opponent: Player,
        game: Game | str | None = None,
        seed: int = 0,
        opening_moves: int | None = None,
        first_player: FirstPlayer = 0,
        referee: Referee | None = None,
    ) -> None:
        self._seed = checked("seed", seed, Seed)
        self._referee = referee or Referee(None, "raise", time.monotonic)
        seeds = np.random.SeedSequence(self._seed).generate_state(4).tolist()
        agent_seed, opponent_seed, opening_seed, starter_seed = seeds
        self._agent = make_agent(agent, game, agent_seed)
        self._game = game = self._agent.game if game is None else as_game(game)
        self._opponent = make_agent(opponent, game, opponent_seed)
        self._is_deterministic = self._agent.deterministic and self._opponent.deterministic
        if opening_moves is None:
            opening_moves = _DETERMINISTIC_OPENING_MOVES if self._is_deterministic else 0
        self._opening_moves = opening_length(game, opening_moves)
        self._starters = Starters(game, first_player)
        self._starters.reseed(starter_seed)
        self._rng = np.random.default_rng(opening_seed)
        self._results: dict[int, list[GameResult]] = {
            game.sides.index(side): [] for side in dict.fromkeys(game.sides)
        }
        self.seats = len(self._results)
        self.rounds = 0

    def play(self, rounds: int, on_progress: Callable[[int], None] | None = None) -> None:
        """Play more rounds side by side. If an exception ends them, none counts."""
        game, sides = self._game, self._game.sides
        openings = [
            random_opening(game, self._starters.take(), self._opening_moves, self._rng)
            for _ in range(rounds)
        ]
        finished = {seat: [opening.clone() for opening in openings] for seat in self._results}
        for seat, states in finished.items():
            seating = [self._agent if side == sides[seat] else self._opponent for side in sides]
            play_out(states, seating, self._referee)
            if on_progress:
                on_progress(rounds)
        for seat, states in finished.items():
            self._results[seat] += [GameResult.of(state, seat) for state in states]
        self.rounds += rounds

    def evaluation(self) -> Evaluation:
        counted = _without_repeats(list(self._results.values()), self._is_deterministic)
        everything = [result for results in counted for result in results]
        return Evaluation(
            game=self._game.spec,
            agent=self._agent.name,
            opponent=self._opponent.name,
            seed=self._seed,
            opening_moves=self._opening_moves,
            repeats_dropped=self.rounds * self.seats - len(everything),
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
