"""A game with people in some of the seats, whatever they play it on."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from osotrio.agents.arena.loop import Arena
from osotrio.agents.arena.records import GameRecord
from osotrio.agents.networks.shipped import PRETRAINED, PRETRAINED_SIMULATIONS, has_pretrained
from osotrio.agents.play.background import BackgroundAgent
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.factory import Player, make_agent, shared_game
from osotrio.agents.players.specs import is_python_spec
from osotrio.envs import Game, IllegalMoveError, InputError, State
from osotrio.envs.core.controls import Moment, controls_for
from osotrio.envs.core.game import after
from osotrio.util import Seed, checked, quote

PERSON = "person"
_PERSON_NAMES = (PERSON, "human", "me")


def strongest_agent(game: Game) -> str:
    if game.rules_spec in PRETRAINED_SIMULATIONS:
        return PRETRAINED
    if game.solver and game.solver.solves_whole_games:
        return "perfect"
    if has_pretrained(game):
        return PRETRAINED
    return "expert" if game.solver else "mcts:seconds=0.3"


def is_person(player: Player) -> bool:
    return player is None or (isinstance(player, str) and player.strip().lower() in _PERSON_NAMES)


def game_for(players: Sequence[Player], game: Game | str | None) -> Game:
    agents = [player for player in players if not is_person(player)]
    return shared_game(agents, game, default="otrio")


def against(game: Game, opponent: Player = None, seat: int = 0) -> list[Player]:
    """A person in one seat, and that opponent, or else the strongest, in the rest."""
    opponent = strongest_agent(game) if opponent is None else opponent
    own = game.check_seat("seat", seat)
    return [PERSON if each == own else opponent for each in range(game.num_players)]


class _Point(NamedTuple):
    """All that undo brings back."""

    moment: Moment
    number: int
    """Of the game, from 0."""
    made: tuple[int, ...] = ()


class InteractiveGame:
    def __init__(
        self,
        game: Game,
        players: Sequence[Player] | Player = None,
        first_player: int = 0,
        seed: int | None = None,
        in_background: bool = False,
    ) -> None:
        """`players` is a list by seat, or the opponent of a person in seat 0.

        `in_background` lets our own agents compile while a person thinks of the first move.
        """
        if not isinstance(players, list | tuple):
            players = against(game, players)
        if len(players) != game.num_players:
            raise InputError(
                f"{game.spec} needs {game.num_players} players, one a seat, not {quote(players)}"
            )
        self.game = game
        self.controls = controls_for(game)
        self._first_player = game.check_seat("first_player", first_player)
        self._seed: int | None = checked("seed", seed, Seed | None)
        self._seeds = np.random.default_rng(self._seed)
        self._made: dict[str, Agent] = {}
        self._in_background = in_background and is_person(players[self._first_player])
        self.agents = [self.agent_for(player) for player in players]
        """By seat, with None for a person."""
        self._numbers = itertools.count()
        self._earlier: list[_Point] = []
        self._point = self._start()

    def agent_for(self, player: Player) -> Agent | None:
        """The agent, or None for a person. Seats share one of ours, which is costly to set up."""
        if is_person(player):
            return None
        seed = int(self._seeds.integers(2**63))
        if not isinstance(player, str) or is_python_spec(player):
            return make_agent(player, self.game, seed)
        if player not in self._made:
            make = BackgroundAgent if self._in_background else make_agent
            self._made[player] = make(player, self.game, seed)
        return self._made[player]

    def restart(self) -> None:
        """Begin a new game. `undo` brings the old one back."""
        if self.moves_made or self.state.is_over:
            self._earlier.append(self._point)
            self._point = self._start()

    @property
    def state(self) -> State:
        """The position as the people see it."""
        return self._point.moment.shown or self._point.moment.state

    @property
    def game_number(self) -> int:
        return self._point.number

    @property
    def moves_made(self) -> tuple[int, ...]:
        """As they were made. The record's order, and its passes, would show what was held back."""
        return self._point.made

    @property
    def names(self) -> list[str]:
        return [PERSON if agent is None else agent.name for agent in self.agents]

    @property
    def agent_due(self) -> Agent | None:
        return None if self.state.is_over else self.agents[self.state.current_player]

    @property
    def can_end_turn(self) -> bool:
        end_turn = self.controls.end_turn
        return end_turn is not None and bool(self.state.action_mask()[end_turn])

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def play(self, move: Any) -> None:
        """Make a person's move. A refusal lists no legal moves, which could give too much away."""
        action = self.game.to_action(move)
        self._require_person()
        if not self.state.action_mask()[action]:
            raise IllegalMoveError(self.controls.why_refused(self.state, action))
        self._earlier.append(self._point)
        self._make(action, by_person=True)

    def play_agent(self) -> int:
        agent = self.agent_due
        assert agent is not None
        (action,) = Arena().ask(agent, [self.state])
        self._make(int(action), by_person=False)
        return int(action)

    def resign(self) -> None:
        self._require_person()
        self._earlier.append(self._point)
        state = self._point.moment.state.clone()
        state.forfeit()
        self._point = self._point._replace(moment=Moment(state))

    def undo(self) -> None:
        """Go back to before the last thing that a person did."""
        if not self._earlier:
            raise InputError("there is no move of yours to take back")
        self._point = self._earlier.pop()

    def record(self) -> GameRecord:
        state, held, _ = self._point.moment
        played = state if held is None else after(state, held)
        return GameRecord.of(played, self.names, self._seed, reason="resigned")

    def _start(self) -> _Point:
        return _Point(Moment(self.game.new_state(self._first_player)), next(self._numbers))

    def _make(self, action: int, by_person: bool) -> None:
        moment, number, made = self._point
        self._point = _Point(self.controls.play(moment, action, by_person), number, (*made, action))

    def _require_person(self) -> None:
        if self.state.is_over:
            raise IllegalMoveError("the game is over")
        if self.agent_due is not None:
            raise IllegalMoveError(f"it is {self.agent_due.name}'s move")
