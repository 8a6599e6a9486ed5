"""A game at a prompt."""

import contextlib
import difflib
import re
from pathlib import Path

from rich.console import Console
from rich.text import Text

from osotrio.agents.matches.records import GameRecord, add_record
from osotrio.agents.play.advice import Adviser
from osotrio.agents.play.sitting import Sitting, strongest_agent
from osotrio.envs import InputError, State
from osotrio.envs.core.coordinates import parse_cell
from osotrio.envs.core.errors import NotAMoveError, printable
from osotrio.envs.core.typed import one_move
from osotrio.train.stopping import StopRequest, stopping_on_signals

_COMMANDS = {
    "hint": "what the solver or an agent would play",
    "undo": "take back your last move",
    "board": "show the board again",
    "save": "add the game so far to the file that follows, or to {file}",
    "resign": "give up this game",
    "new": "start again",
    "help": "this list",
    "quit": "leave",
}
_SHORT = {"h": "hint", "u": "undo", "q": "quit", "exit": "quit", "?": "help"}
_CLAIMING = "Circle a word by its two ends, as in circle a1 c1. An empty line ends your turn."
_TWO_ENDS = re.compile(r"(?:circle\s*)?([a-z][0-9]{1,3})[\s,-]+([a-z][0-9]{1,3})")


def changes_marked(state: State, before: State | None) -> Text:
    """The board as text, with the places that were filled since `before` standing out."""
    old, text = str(before or state), Text(str(state))
    for index, (was, now) in enumerate(zip(old, text.plain, strict=False)):
        if was == "." != now:
            text.stylize("bold reverse", index, index + 1)
    return text


def ask(prompt: str) -> str:
    try:
        return input(f"{prompt}> ").strip().strip("\ufeff")
    except (EOFError, KeyboardInterrupt):
        print()
        raise


class Terminal:
    def __init__(self, sitting: Sitting, save_to: Path | None) -> None:
        self._sitting = sitting
        self._save_to = save_to
        self._file = save_to or Path("games.jsonl")
        self._saved: set[tuple[Path, GameRecord]] = set()
        self._adviser = Adviser(sitting.game, seated=sitting.agents)
        self._console = Console(highlight=False, soft_wrap=True)
        self._shown: State | None = None

    def say(self, line: str) -> None:
        self._console.print(Text(printable(line)))

    def run(self) -> None:
        sitting = self._sitting
        seats = (f"player_{seat} is {name}" for seat, name in enumerate(sitting.names))
        self.say(f"{sitting.game.spec}: {', '.join(seats)}")
        self.say(f"Type a move such as {sitting.game.format_move(0)}, or {', '.join(_COMMANDS)}.")
        self._explain_claims()
        with StopRequest().listening():  # No signal may break into the last save.
            try:
                with stopping_on_signals(), contextlib.suppress(EOFError):
                    while self._take_turn():
                        pass
            finally:
                self._leave_game()

    def _take_turn(self) -> bool:
        sitting = self._sitting
        while agent := sitting.agent_due:
            seat, move = sitting.state.current_player, sitting.play_agent()
            self.say(f"player_{seat} ({agent.name}) plays {sitting.game.format_move(move)}")
        state = sitting.state
        if state is not self._shown:
            self._console.print("", changes_marked(state, self._shown), sep="\n")
            self._shown = state
        if None not in sitting.agents:
            return False
        prompt = "new, undo, save or quit" if state.is_over else f"player_{state.current_player}"
        line = ask(prompt)
        word, _, rest = line.partition(" ")
        command = _SHORT.get(word.lower(), word.lower())
        try:
            self._obey(command, rest.strip(), line)
        except InputError as error:
            close = difflib.get_close_matches(command, _COMMANDS, n=1)
            is_typo = close and isinstance(error, NotAMoveError)
            self.say(f"{error}; did you mean {close[0]}?" if is_typo else str(error))
        except OSError as error:
            self.say(f"cannot save to {error.filename}: {error.strerror}")
        return command != "quit"

    def _obey(self, command: str, rest: str, line: str) -> None:
        sitting = self._sitting
        match command:
            case "hint":
                for advice in self._hint():
                    self.say(advice)
            case "undo":
                sitting.undo()
            case "board":
                self._shown = None
            case "save":
                self._save(Path(rest.strip("'\"") or self._file))
            case "resign":
                sitting.resign()
            case "new":
                self._leave_game()
                sitting.restart()
                self._saved.clear()
            case "help":
                for name, meaning in _COMMANDS.items():
                    self.say(f"{name:<8}{meaning.format(file=self._file)}")
                self._explain_claims()
            case "" if sitting.can_end_turn:
                sitting.play("pass")
            case "" | "quit":
                pass
            case _:
                self._play(line)

    def _play(self, line: str) -> None:
        sitting = self._sitting
        if sitting.game.end_turn is not None:
            if ends := _TWO_ENDS.fullmatch(line.lower()):
                grid = sitting.game.geometry()
                sitting.claim(*(parse_cell(end, grid.rows, grid.cols) for end in ends.groups()))
                return
            if line.lower().startswith("circle") and len(line.split()) < 3:
                raise InputError(_CLAIMING)
        sitting.play(one_move(sitting.game, line))

    def _explain_claims(self) -> None:
        if self._sitting.game.end_turn is not None:
            self.say(_CLAIMING)

    def _leave_game(self) -> None:
        record = self._sitting.record()
        if record.moves:
            try:
                self.say(f"Moves: {', '.join(record.moves)}")
            finally:  # The terminal may be gone.
                if self._save_to and (self._save_to, record) not in self._saved:
                    self._save(self._save_to)

    def _save(self, path: Path) -> None:
        record = self._sitting.record()
        number = add_record(path, record)
        self._saved.add((path, record))
        self.say(f"Saved as game {number} of {path}")

    def _hint(self) -> list[str]:
        state, game = self._sitting.state, self._sitting.game
        if state.is_over:
            raise InputError("the game is over")
        for consult in (self._adviser.verdict, self._adviser.opinion):
            if (advice := consult(state)).is_given:
                return list(advice.lines)
        agent = self._sitting.agent_for(strongest_agent(game))
        assert agent is not None
        return [f"{agent.name} would play {game.format_move(agent.act(state))}."]
