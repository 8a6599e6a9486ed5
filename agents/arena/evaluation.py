"""`evaluate`: one agent against an opponent, from every seat over the same openings."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np

from osotrio.agents.arena.loop import Arena
from osotrio.agents.arena.records import require_recordable
from osotrio.agents.arena.results import Evaluation, Tally
from osotrio.agents.arena.scoring import Played, without_repeats
from osotrio.agents.players.factory import Player, make_agent
from osotrio.agents.search.openings import random_opening
from osotrio.envs import Game, State
from osotrio.envs.core.referee import Clock, FirstPlayer, FirstPlayers, Illegal, Referee
from osotrio.envs.core.registry import as_game
from osotrio.envs.core.starts import Start, checked_starts, opening_length
from osotrio.envs.util import Range, Seed, checked

GameCount = Annotated[int, Range(1, 1_000_000)]

ROUNDS_AT_ONCE = 100
_DETERMINISTIC_OPENING_MOVES = 2
_AGENT, _OPPONENT = range(2)


def evaluate(
    agent: Player,
    opponent: Player,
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
) -> Evaluation:
    """Play `games` games, rounded up so that each seat gets the same number.

    Games begin from the empty board, or from each of the `openings`, equally often or nearly.
    Then come `opening_moves` random moves: by default none, or on the empty board two between
    deterministic agents. `on_progress` is told how many more games have just finished.
    """
    games = checked("games", games, GameCount)
    referee = Referee(move_seconds, illegal, clock)
    match = Match(agent, opponent, game, seed, opening_moves, first_player, referee, openings)
    if keeps_records := checked("records", records, bool):
        for start in match.starts:
            require_recordable(start)
    rounds = max(math.ceil(games / match.seats), len(match.starts))
    while match.rounds < rounds:
        match.play(min(ROUNDS_AT_ONCE, rounds - match.rounds), on_progress)
    return match.evaluation(keeps_records)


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
        openings: Sequence[Start] | None = None,
    ) -> None:
        self._seed = checked("seed", seed, Seed)
        self._arena = Arena(referee or Referee())
        seeds = np.random.SeedSequence(self._seed).generate_state(4).tolist()
        agent_seed, opponent_seed, opening_seed, starter_seed = seeds
        if game is None and isinstance(openings, Sequence) and openings:
            game = getattr(openings[0], "game", None)
        self._agent = make_agent(agent, game, agent_seed)
        self._game = game = self._agent.game if game is None else as_game(game)
        self._opponent = make_agent(opponent, game, opponent_seed)
        self.starts = []
        if openings is not None:
            self.starts = checked_starts(game, "openings", openings, first_player)
        if opening_moves is None:
            would_repeat = self._agent.deterministic and self._opponent.deterministic
            opening_moves = _DETERMINISTIC_OPENING_MOVES if would_repeat and not self.starts else 0
        self._opening_moves = opening_length(game, opening_moves)
        self._first_players = FirstPlayers(game, first_player)
        self._first_players.reseed(starter_seed)
        self._rng = np.random.default_rng(opening_seed)
        alternates = first_player == "alternate"
        self._period = len(self.starts) or (game.num_players if alternates else 1)
        self._later_order = np.random.default_rng(starter_seed).permutation(len(self.starts))
        self._seatings = [
            tuple(_AGENT if side == own else _OPPONENT for side in game.sides)
            for own in dict.fromkeys(game.sides)
        ]
        self._played: list[Played] = []
        self.seats = len(self._seatings)
        self.rounds = 0

    def play(self, rounds: int, on_progress: Callable[[int], None] | None = None) -> None:
        """Play more rounds side by side. If an exception ends them, none counts."""
        agents, played = (self._agent, self._opponent), []
        numbers = range(self.rounds, self.rounds + rounds)
        starts = map(self._start, numbers)
        openings = [random_opening(start, self._opening_moves, self._rng) for start in starts]
        for seating in self._seatings:
            seated = [agents[number] for number in seating]
            records = self._arena.play(openings, seated, [str(agent.name) for agent in seated])
            played += [
                Played(seating, *each) for each in zip(records, numbers, openings, strict=True)
            ]
            if on_progress:
                on_progress(rounds)
        self._played += played
        self.rounds += rounds

    def _start(self, number: int) -> State:
        if self.starts:
            return self.starts[self._place(number)]
        return self._game.new_state(self._first_players.take())

    def _place(self, number: int) -> int:
        """A round's start. Later passes are shuffled, so an unfinished one is a fair sample."""
        place = number % self._period
        return int(self._later_order[place]) if self.starts and number != place else place

    def evaluation(self, keeps_records: bool = False) -> Evaluation:
        counted = without_repeats(self._played)
        by_seat = [[game for game in counted if game.seating == each] for each in self._seatings]
        whole = self.rounds - self.rounds % self._period
        strata = [self._place(game.round) if game.round < whole else -1 for game in by_seat[0]]
        most = self._game.max_margin if self._game.pays_margin else 1
        return Evaluation(
            game=self._game.spec,
            agent=self._agent.name,
            opponent=self._opponent.name,
            seed=self._seed,
            opening_moves=self._opening_moves,
            repeats_dropped=len(self._played) - len(counted),
            seats=tuple(Tally.of([games], strata, most) for games in by_seat),
            total=Tally.of(by_seat, strata, most),
            openings=len(self.starts),
            records=tuple(game.record for game in counted) if keeps_records else (),
        )
