"""Lists of moves and boards as people type them."""

import re
import string
from collections.abc import Callable, Iterator
from typing import NamedTuple

from osotrio.envs.core.variant import Variant
from osotrio.util import IllegalMoveError, InputError, quote
from osotrio.util.errors import NotAMoveError

MAX_BYTES = 64 * 1024

_MOST_WORDS = 4  # In one move.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a"))
_WORD = re.compile(r"[^\s,;'\"‘’“”\[\]]+")  # noqa: RUF001
_MOVE_NUMBER = re.compile(r"^\d+[.):]+")
_FILLER = re.compile(r"[\s|,;:'\"]")
_SEAT_TO_MOVE = re.compile(r"player[ _]?(\d) to (?:move|play)")


def apply_moves(
    game: Variant, text: str, play: Callable[[int], None], name_lines: bool = True
) -> None:
    """Play each move of a text. An error names the move's number, and its line among several."""
    lines, played = list(_lines(text, "\n")), 0
    for number, line in lines:
        words = _words(line)
        while words:
            played += 1
            try:
                play(_take_move(game, words))
            except IllegalMoveError as error:
                place = f"line {number}, " if name_lines and lines[-1][0] > 1 else ""
                raise IllegalMoveError(f"{place}move {played}: {error}") from None


def parse_one_move(game: Variant, text: str) -> int:
    words = _words(text.translate(_INVISIBLE).rstrip(".!")) or [text]
    try:
        action = _take_move(game, words)
    except NotAMoveError:
        return game.parse_move(text)  # Its error quotes all that was typed, not the first word.
    if words:
        raise IllegalMoveError(f"give one move at a time, not {quote(text)}")
    return action


def _words(line: str) -> list[str]:
    return [word for raw in _WORD.findall(line) if (word := _MOVE_NUMBER.sub("", raw))]


def _take_move(game: Variant, words: list[str]) -> int:
    """Remove and parse the longest run of words that is a move, so `b2 M` and `Mb2` can mix."""
    complaints = []
    for count in range(min(len(words), _MOST_WORDS), 0, -1):
        try:
            action = game.parse_move(" ".join(words[:count]))
        except IllegalMoveError as error:
            complaints.append(error)
        else:
            del words[:count]
            return action
    precise = (error for error in complaints if not isinstance(error, NotAMoveError))
    raise next(precise, complaints[-1])


class TypedBoard(NamedTuple):
    rows: list[tuple[int, str]]
    """Each row's line number and symbols, in lower case."""
    seat: int | None
    """The seat said to be on turn."""
    notes: list[tuple[int, str]]
    """The other lines of words."""


def read_board(text: str, width: int, note: str, heading: str = "") -> TypedBoard:
    """Split a board into rows, at line breaks or slashes, without coordinates and borders.

    `note` matches the words with which the game's other lines begin.
    """
    rows: list[tuple[int, str]] = []
    notes, seat = [], None
    for number, line in _lines(text, "[\n/]"):
        words, symbols = " ".join(line.lower().split()), _FILLER.sub("", line.lower())
        label = str(len(rows) + 1)
        if match := _SEAT_TO_MOVE.fullmatch(words):
            seat = int(match[1])
        elif re.search(note, words):
            if not re.match(note, words):
                raise InputError(
                    f"line {number}: a score or a turn needs a line of its own, or a slash"
                )
            notes.append((number, words))
        elif (
            string.ascii_lowercase.startswith(symbols)
            or symbols == heading
            or set(symbols) & set("+=")
        ):
            continue
        elif symbols.startswith(label) and len(symbols) != width:
            rows.append((number, symbols.removeprefix(label)))
        else:
            rows.append((number, symbols))
    return TypedBoard(rows, seat, notes)


def check_rows(board: TypedBoard, height: int, width: int, symbols: str, legend: str) -> None:
    for number, row in board.rows:
        for symbol in row:
            if symbol not in symbols:
                raise InputError(
                    f"line {number}: {quote(symbol)} is not on the board: write {legend}"
                )
        if len(board.rows) == 1 < height and len(row) == height * width:
            raise InputError("part the board's rows with slashes or line breaks")
        if len(row) != width:
            raise InputError(
                f"line {number}: a row has {width} places, and this one has {len(row)}"
            )
    if len(board.rows) != height:
        raise InputError(f"the board has {height} rows, and this one has {len(board.rows)}")


def _lines(text: str, ending: str) -> Iterator[tuple[int, str]]:
    if not isinstance(text, str):
        raise InputError(f"moves and boards are text, not {quote(text)}")
    if len(text) > MAX_BYTES:
        raise InputError(f"moves or a board may take up to {MAX_BYTES // 1024} KiB")
    plain = re.sub("\r\n?", "\n", text.translate(_INVISIBLE)).replace("…", "...")
    for number, line in enumerate(re.split(ending, re.sub("#.*", "", plain)), start=1):
        if line.strip():
            yield number, line
