"""The clickable board. The rules stay here: the page only reports where a person clicked."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from osotrio.agents.arena.records import GameRecord, add_record
from osotrio.agents.play.advice import Adviser
from osotrio.agents.play.interactive import PERSON, InteractiveGame, game_for, strongest_agent
from osotrio.agents.players.agent import Agent
from osotrio.agents.players.baselines import BASELINES
from osotrio.agents.players.factory import Player
from osotrio.agents.widgets.position import PositionWidget, explain, script
from osotrio.envs import Game, InputError, State
from osotrio.envs.core.controls import Controls
from osotrio.envs.core.coordinates import format_cell
from osotrio.envs.render.svg import elements
from osotrio.util import checked, printable
from osotrio.util.files import save_failure
from osotrio.util.progress import quietly

_MOVES_LISTED = 6


class Board(PositionWidget):
    """A game to play by clicks or keys in a notebook.

    Args:
        game: A game or its spec. By default a trained player's own, or `otrio`.
        players: `"person"` or an agent for each seat, or just a person's opponent. By default that
            is the strongest. The board's menus change them during a game.
        first_player: The seat that begins.
        seed: Fixes the agents' choices.
        analyst: The trained agent whose opinion the overlay shows. By default one that plays, or
            `pretrained`.
        overlay: `"off"`, `"agent"` or `"solver"`. It is also an attribute, and a switch.
        save_to: The file of records to which Save adds the game.
    """

    _esm = script("board.js")

    def __init__(
        self,
        game: Game | str | None = None,
        players: Sequence[Player] | Player = None,
        *,
        first_player: int = 0,
        seed: int | None = None,
        analyst: Player = None,
        overlay: str = "off",
        save_to: str | os.PathLike[str] = "games.jsonl",
    ) -> None:
        game = game_for(players if isinstance(players, list | tuple) else [players], game)
        self._session = session = InteractiveGame(game, players, first_player, seed)
        self._choices = _choices(session)
        self._is_stalled = False
        self._saved: dict[tuple[Path, int, bytes], int] = {}
        super().__init__(
            Adviser(game, analyst, session.agents),
            overlay=overlay,
            _setup={
                **_page_setup(session.controls),
                "choices": [printable(name) for name, _ in self._choices],
                "file": str(checked("save_to", save_to, Path)),
            },
        )

    @property
    def state(self) -> State:
        """A copy of the position on show."""
        return self._session.state.clone()

    @property
    def record(self) -> GameRecord:
        """The game so far."""
        return self._session.record()

    def play(self, move: int | str) -> None:
        """Make a person's move from code. The agents move at once, before and after it."""
        try:
            self._let_agents_move()
            self._session.play(move)
            self._let_agents_move()
        finally:
            self._refresh()

    def _let_agents_move(self) -> None:
        while self._session.agent_due:
            self._play_agent()

    def _play_agent(self) -> None:
        self._is_stalled = True  # Unless it moves, so that the page does not ask again by itself.
        self._session.play_agent()
        self._is_stalled = False

    def _answer(self, request: dict[str, Any]) -> None:
        if request["kind"] == "advance" and request["serial"] != self._serial:
            return  # Each copy of the board on the page asks, and one has been answered.
        try:
            if request.get("waits", self._waits) == self._waits:
                with quietly():  # A line of progress would belong to no cell.
                    self._carry_out(request)
        except (Exception, KeyboardInterrupt) as error:  # Jupyter would hide it in a log.
            self._notice = explain(error)
        self._refresh()

    def _carry_out(self, request: dict[str, Any]) -> None:
        session = self._session
        self._is_stalled &= request["kind"] in ("save", "show")
        match request:
            case {"kind": "advance"}:
                self._play_agent()
            case {"kind": "move", "move": move}:
                session.play(move)
            case {"kind": "connect", "first": first, "last": last}:
                session.play(session.controls.connect(first, last))
            case {"kind": "undo"}:
                session.undo()
                self._is_stalled = session.agent_due is not None  # It has since got this seat.
            case {"kind": "new"}:
                if session.moves_made:
                    self._notice = "Undo brings the last game back."
                session.restart()
            case {"kind": "seat", "seat": seat, "choice": choice}:
                name, player = self._choices[choice]
                with self._waiting(f"Getting {name} ready"):
                    session.agents[seat] = agent = session.agent_for(player)
                self._choices[choice] = name, agent
            case {"kind": "save", "file": file}:
                self._notice = self._save(file)

    def _save(self, file: str) -> str:
        """A game that has not changed since it was saved there is not saved again."""
        record = self._session.record()
        try:
            path = checked("the file", file.strip(), Path).expanduser()
            key = path.resolve(), self._session.game_number, record.to_line()
            if key not in self._saved or not path.exists():
                self._saved[key] = add_record(path, record)
        except (InputError, OSError) as error:
            return f"Not saved: {save_failure(error) if isinstance(error, OSError) else error}"
        return f"Saved as game {self._saved[key]} of {path}"

    def _wants_advice(self) -> bool:
        is_watching = None not in self._session.agents
        return super()._wants_advice() and (is_watching or not self._session.agent_due)

    def _describe(self) -> dict[str, Any]:
        session, state = self._session, self._session.state
        grid, due = session.game.geometry(), session.agent_due
        moves = list(map(session.game.format_move, session.moves_made))
        seated = [player for _, player in self._choices]
        is_thinking = due is not None and not self._is_stalled
        return {
            "status": printable(f"{due.name} is thinking" if due and is_thinking else state.status),
            "prompt": printable(self._prompt()),
            "moves": ", ".join(
                ["...", *moves[-_MOVES_LISTED:]] if moves[_MOVES_LISTED:] else moves
            ),
            "seats": [seated.index(agent) for agent in session.agents],
            # Of the placements alone: the rest could give too much away.
            "legal": state.action_mask()[: len(grid.pieces) * grid.rows * grid.cols].tolist(),
            "ends": session.controls.ends(state),
            "agentDue": is_thinking,
            "canGoOn": due is not None and not is_thinking,
            "personDue": due is None and not state.is_over,
            "canUndo": session.can_undo,
            "canEndTurn": session.can_end_turn and due is None,
        }

    def _prompt(self) -> str:
        """What the board waits for, if that is not a piece."""
        session = self._session
        if due := session.agent_due:
            return f"{due.name} has not moved: press Go on, or Undo." if self._is_stalled else ""
        first = session.controls.before_ending.capitalize()
        return f"{first}, or press End turn." if session.can_end_turn else ""


def _choices(session: InteractiveGame) -> list[tuple[str, Agent | str | None]]:
    """What each seat's menu offers. A spec becomes an agent when it is first chosen."""
    seated = [(agent.name, agent) for agent in dict.fromkeys(session.agents) if agent]
    specs = dict.fromkeys([strongest_agent(session.game), "mcts", *reversed(BASELINES)])
    others = [(spec, spec) for spec in specs if spec not in session.names]
    return [(PERSON, None), *seated, *others]


def _page_setup(controls: Controls) -> dict[str, Any]:
    grid = controls.game.geometry()
    keys = (
        f"Keys: arrows, {' or '.join(piece.letter for piece in grid.pieces)} to place, U to undo."
    )
    return {
        **grid._asdict(),
        "cells": [format_cell(cell, grid.cols) for cell in range(grid.rows * grid.cols)],
        "pieces": [
            {
                "letter": piece.letter,
                "target": elements([piece.target]),
                "badge": elements([piece.badge]),
                "preview": elements([piece.preview]),
            }
            for piece in grid.pieces
        ],
        "endTurn": controls.end_turn,
        "help": f"Click {grid.target_name}. {keys} {controls.connecting_help}".rstrip(),
    }
