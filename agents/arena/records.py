"""Game records: JSON Lines, one game a line, checked on loading by replaying it."""

import dataclasses
import functools
import json
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from osotrio import migrations
from osotrio.envs import IllegalMoveError, InputError, State, make_game
from osotrio.envs.core.parsing import apply_moves
from osotrio.envs.core.starts import as_typed
from osotrio.util import Range, Seed, checked, limited, quote
from osotrio.util.files import append_line, read_text, require_writable, save_file
from osotrio.util.options import check_version, parse_decimal

MAX_BYTES = 2 * 2**30

_MAX_LINE = 256 * 1024
_MOST_RECORDS = 10_000_000
_game_for = functools.lru_cache(64)(make_game)


@dataclasses.dataclass(frozen=True)
class Forfeit:
    seat: int
    reason: str = ""


@dataclasses.dataclass(frozen=True)
class GameRecord:
    """One game, as a line of a file of records holds it."""

    game: str
    """The game's spec."""
    agents: tuple[str, ...]
    """A name for each seat. Nothing is ever made or imported from them."""
    seed: int | None
    """The seed of the agents' choices."""
    first_player: int
    """The seat that began."""
    moves: tuple[str, ...]
    """As people write them."""
    forfeit: Forfeit | None
    """The `seat` that forfeited after the last move, and the `reason`."""
    returns: tuple[float, ...] | None
    """None for a game that is not over."""
    board: str | None = None
    """The typed board that `moves` follow, for a game whose earlier moves are not known."""

    @classmethod
    def of(
        cls, state: State, agents: Sequence[str] = (), seed: int | None = None, reason: str = ""
    ) -> "GameRecord":
        """The game that led to `state`. `reason` says why its mover forfeited."""
        if not isinstance(state, State):
            raise InputError(f"a record is made of a State, not of {quote(state)}")
        return record_of(state, None, agents, seed, reason)

    def first_state(self) -> State:
        """The position before its moves."""
        return _game_for(self.game).parse_position("", self.board, self.first_player)

    def final_state(self) -> State:
        """The position after its moves and any forfeit."""
        state = self.first_state()
        for move in self.moves:
            state.apply(move)
        if self.forfeit:
            state.forfeit()
        return state

    def to_line(self) -> bytes:
        fields = {"format_version": migrations.RECORDS, **dataclasses.asdict(self)}
        return f"{json.dumps(fields)}\n".encode()


_KEYS = ("format_version", *(field.name for field in dataclasses.fields(GameRecord)))


class FromBoard(NamedTuple):
    """The history of a game that began from a position without one."""

    board: str
    moves: list[int]

    @classmethod
    def of(cls, start: State) -> "FromBoard":
        return cls(str(start), [])


def require_recordable(start: State) -> None:
    """Refuse a position that neither its moves nor its board can bring back."""
    if start.moves is None and as_typed(start) is None:
        raise InputError(
            "a record cannot hold this opening, whose board does not show all of it: "
            "give it with the moves that led there"
        )


def record_of(
    state: State, history: FromBoard | None, agents: Sequence[str], seed: int | None, reason: str
) -> GameRecord:
    game, offender = state.game, state.forfeiter
    board, moves = history or (None, state.moves)
    if moves is None:
        raise InputError("this position's moves are not known, so it has no record")
    names = agents or [f"player_{seat}" for seat in range(game.num_players)]
    is_list = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    if not is_list or len(names) != game.num_players:
        raise InputError(
            f"agents must be {game.num_players} names, one a seat, not {quote(agents)}"
        )
    return GameRecord(
        game=game.spec,
        agents=tuple(names),
        seed=None if seed is None else checked("seed", seed, Seed),
        first_player=state.first_player,
        moves=tuple(game.move_names[action] for action in moves),
        forfeit=None if offender is None else Forfeit(offender, checked("reason", reason, str)),
        returns=tuple(state.returns()) if state.is_over else None,
        board=board,
    )


def write_records(path: str | os.PathLike[str], records: GameRecord | Iterable[GameRecord]) -> None:
    """Write games to a file, one a line. Any former content is replaced in one step."""
    listed = records if isinstance(records, Iterable) else [records]
    path, content = _as_path(path), bytearray()
    for record in limited("records", listed, _MOST_RECORDS):
        content += _readable_line(record)
        if len(content) > MAX_BYTES:
            raise InputError(f"a record file may be up to {MAX_BYTES >> 30} GiB: write several")
    save_file(path, bytes(content))


def check_appendable(path: Path) -> None:
    """Refuse a file that holds something other than records, or that could not take one more."""
    path = _as_path(path)
    require_writable(path)
    if path.exists():
        for line in _record_lines(path, MAX_BYTES - _MAX_LINE)[:1]:
            try:
                _parsed(path, *line)
            except InputError as error:
                raise InputError(
                    f"{path} holds something other than games, so choose another file ({error})"
                ) from None


def add_record(path: Path, record: GameRecord) -> int:
    """Put a game at the end of a file that is new or holds records. Returns its number there."""
    path = _as_path(path)
    check_appendable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    before = append_line(path, _readable_line(record).decode().rstrip())
    return len(_lines_in(before)) + 1


def read_records(path: str | os.PathLike[str]) -> list[GameRecord]:
    """All the games of a file. Moves come back in standard notation, however they were typed."""
    return list(RecordFile(path))


class RecordFile(Sequence[GameRecord]):
    """The games of a file, each parsed and checked only when it is asked for."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = _as_path(path)
        self._lines = _record_lines(self._path, MAX_BYTES)

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: int) -> GameRecord:  # type: ignore[override]
        return _parsed(self._path, *self._lines[index])


def _as_path(path: object) -> Path:
    return Path(checked("path", path, Path)).expanduser()


def _readable_line(record: object) -> bytes:
    if not isinstance(record, GameRecord):
        raise InputError(f"give GameRecords, as from GameRecord.of(state), not {quote(record)}")
    if len(line := record.to_line()) > _MAX_LINE:
        raise InputError(f"a record may be up to {_MAX_LINE // 1024} KiB: shorten its names")
    return line


def _record_lines(path: Path, max_bytes: int) -> list[tuple[int, str]]:
    return _lines_in(read_text(path, "record file", max_bytes))


def _lines_in(text: str) -> list[tuple[int, str]]:
    """The lines that hold records, with their numbers. A crash can leave zero bytes."""
    lines = (line.strip().strip("\ufeff\x1a\0").strip() for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line and line[0] != "#"]


def _parsed(path: Path, number: int, line: str) -> GameRecord:
    try:
        return _replayed(_fields(line))
    except InputError as error:
        raise InputError(f"{path}, line {number}: {error}") from None


def _fields(line: str) -> dict[str, Any]:
    if len(line) > _MAX_LINE:
        raise InputError(f"it is over {_MAX_LINE // 1024} KiB, too long for one game")
    try:
        parsed = json.loads(line, object_pairs_hook=_with_plain_keys, parse_float=parse_decimal)
    except (ValueError, RecursionError) as error:
        cause = (
            f"{error.msg.removesuffix(' at')} at column {error.colno}"
            if isinstance(error, json.JSONDecodeError)
            else error
        )
        raise InputError(f"it is not one JSON object on one line ({cause})") from None
    if not isinstance(parsed, dict):
        raise InputError(f"a record is a JSON object, not {quote(parsed)}")
    check_version("it", parsed.get("format_version", migrations.RECORDS), migrations.RECORDS)
    for key in parsed.keys() - _KEYS:
        raise InputError(f"a record has no field {quote(key)}; its fields are {', '.join(_KEYS)}")
    for key in {"game", "moves"} - parsed.keys():
        raise InputError(f"the field {key} is missing")
    return parsed


def _with_plain_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {key.strip().lower(): value for key, value in pairs}
    if len(fields) < len(pairs):
        raise ValueError("a field is given twice")
    return fields


def _replayed(fields: dict[str, Any]) -> GameRecord:
    game = _game_for(checked("game", fields["game"], str))
    board = checked("board", fields.get("board"), str | None)
    state = game.parse_position("", board, fields.get("first_player", 0))
    state.moves = []
    _play(state, fields["moves"])
    reason = _forfeit(state, fields.get("forfeit"))
    history = None if board is None else FromBoard(board, state.moves)
    record = record_of(state, history, fields.get("agents") or (), fields.get("seed"), reason)
    stated = fields.get("returns", record.returns)
    if not _agree(stated, record.returns):
        actual = list(record.returns) if record.returns else "an unfinished game"
        raise InputError(f"it gives the returns {quote(stated)}, and its moves give {actual}")
    return record


def _play(state: State, moves: Any) -> None:
    if isinstance(moves, str):
        apply_moves(state.game, moves, state.apply, name_lines=False)
        return
    if not isinstance(moves, list):
        raise InputError(f"moves must be a list or one text, not {quote(moves)}")
    for number, move in enumerate(moves, start=1):
        try:
            state.apply(state.game.parse_move(move))
        except IllegalMoveError as error:
            raise InputError(f"move {number}: {error}") from None


def _forfeit(state: State, stated: Any) -> str:
    if stated is None:
        return ""
    if not isinstance(stated, dict) or "seat" not in stated:
        raise InputError(f"forfeit must be null, or hold a seat and a reason, not {quote(stated)}")
    forfeit: Forfeit = checked("forfeit", stated, Forfeit)
    if not state.is_over and forfeit.seat != state.current_player:
        raise InputError(
            f"seat {forfeit.seat} cannot forfeit: seat {state.current_player} is to move"
        )
    state.forfeit()
    return forfeit.reason


def _agree(stated: Any, actual: tuple[float, ...] | None) -> bool:
    """Whether the stated returns are the actual ones. A third may be typed as 0.33."""
    if stated is None or actual is None:
        return stated is actual
    if not isinstance(stated, list | tuple) or len(stated) != len(actual):
        return False
    numbers = (
        checked("a return", each, Annotated[float, Range(-10_000, 10_000)]) for each in stated
    )
    return all(math.isclose(a, b, abs_tol=0.005) for a, b in zip(numbers, actual, strict=True))
