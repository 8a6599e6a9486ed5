"""A game at a prompt."""

import contextlib
import difflib
from pathlib import Path

from rich.console import Console
from rich.text import Text

from osotrio.agents.arena.loop import Arena
from osotrio.agents.arena.records import GameRecord, add_record
from osotrio.agents.play.advice import Adviser
from osotrio.agents.play.interactive import InteractiveGame, strongest_agent
from osotrio.envs import InputError, State
from osotrio.train.cli.board_text import marked_board
from osotrio.train.util.stopping import StopRequest, stopping_on_signals
from osotrio.util import printable
from osotrio.util.errors import NotAMoveError
from osotrio.util.files import save_failure

_COMMANDS = {
    "hint": "what the solver or an agent would play",
    "undo": "take back your last move",
    "board": "show the board again",
    "save": "add the game so far to the file that follows, or to {file}",
    "resign": "give up this game",
    "new": "start again; undo brings the old game back",
    "help": "this list",
    "quit": "leave",
}
_SHORT = {"h": "hint", "u": "undo", "q": "quit", "exit": "quit", "?": "help"}


def ask(prompt: str) -> str:
    try:
        return input(f"{prompt}> ").strip().strip("\ufeff")
    except (EOFError, KeyboardInterrupt):
        print()
        raise


class Terminal:
    def __init__(self, session: InteractiveGame, save_to: Path | None) -> None:
        self._session = session
        self._save_to = save_to
        self._file = save_to or Path("games.jsonl")
        self._saved: set[tuple[Path, int, GameRecord]] = set()
        self._adviser = Adviser(session.game, seated=session.agents)
        self._console = Console(highlight=False, soft_wrap=True)
        self._shown: State | None = None

    def say(self, line: str) -> None:
        self._console.print(Text(printable(line)))

    def run(self) -> None:
        session = self._session
        seats = (f"player_{seat} is {name}" for seat, name in enumerate(session.names))
        self.say(f"{session.game.spec}: {', '.join(seats)}")
        self.say(f"Type a move such as {session.game.format_move(0)}, or {', '.join(_COMMANDS)}.")
        self._explain_controls()
        with StopRequest().listening():  # No signal may break into the last save.
            try:
                with stopping_on_signals(), contextlib.suppress(EOFError):
                    while self._take_turn():
                        pass
            finally:
                self._leave_game()

    def _take_turn(self) -> bool:
        session = self._session
        while agent := session.agent_due:
            seat, move = session.state.current_player, session.play_agent()
            self.say(f"player_{seat} ({agent.name}) plays {session.game.format_move(move)}")
        state = session.state
        if state is not self._shown:
            self._console.print("", marked_board(state, self._shown), sep="\n")
            self._shown = state
        if None not in session.agents:
            return False
        line = ask(self._prompt())
        word, _, rest = line.partition(" ")
        command = _SHORT.get(word.lower(), word.lower())
        try:
            self._obey(command, rest.strip(), line)
        except InputError as error:
            close = difflib.get_close_matches(command, _COMMANDS, n=1)
            is_typo = close and isinstance(error, NotAMoveError)
            self.say(f"{error}; did you mean {close[0]}?" if is_typo else str(error))
        except OSError as error:
            self.say(save_failure(error))
        return command != "quit"

    def _prompt(self) -> str:
        session, mover = self._session, f"player_{self._session.state.current_player}"
        if session.can_end_turn:
            return f"{mover}: {session.controls.before_ending}, or press Enter to end your turn"
        return "new, undo, save or quit" if session.state.is_over else mover

    def _obey(self, command: str, rest: str, line: str) -> None:
        session = self._session
        match command:
            case "hint":
                for advice in self._hint():
                    self.say(advice)
            case "undo":
                session.undo()
            case "board":
                self._shown = None
            case "save":
                self._save(Path(rest.strip("'\"") or self._file))
            case "resign":
                session.resign()
            case "new":
                self._leave_game()
                session.restart()
            case "help":
                for name, meaning in _COMMANDS.items():
                    self.say(f"{name:<8}{meaning.format(file=self._file)}")
                self._explain_controls()
            case "" if session.can_end_turn:
                session.play(session.controls.end_turn)
            case "" | "quit":
                pass
            case _:
                session.play(session.controls.parse(line))

    def _explain_controls(self) -> None:
        if self._session.controls.typing_help:
            self.say(self._session.controls.typing_help)

    def _leave_game(self) -> None:
        record = self._session.record()
        if record.moves:
            try:
                self.say(f"Moves: {', '.join(record.moves)}")
            finally:  # The terminal may be gone.
                path, number = self._save_to, self._session.game_number
                if path and (path, number, record) not in self._saved:
                    self._save(path)

    def _save(self, path: Path) -> None:
        record = self._session.record()
        number = add_record(path, record)
        self._saved.add((path, self._session.game_number, record))
        self.say(f"Saved as game {number} of {path}")

    def _hint(self) -> list[str]:
        state, game = self._session.state, self._session.game
        if state.is_over:
            raise InputError("the game is over")
        for consult in (self._adviser.verdict, self._adviser.opinion):
            if (advice := consult(state)).is_given:
                return list(advice.lines)
        agent = self._session.agent_for(strongest_agent(game))
        assert agent is not None
        return [f"{agent.name} would play {game.format_move(*Arena().ask(agent, [state]))}."]
