"""A tournament's folder: its settings, the games so far, and at the end its results."""

import codecs
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from osotrio.agents.matches.records import MAX_BYTES, GameRecord, read_records
from osotrio.agents.tournaments.entrants import Field
from osotrio.agents.tournaments.schedule import Settings
from osotrio.agents.tournaments.standings import FORMAT_VERSION, Tournament
from osotrio.envs import Game, InputError
from osotrio.envs.core.errors import quote
from osotrio.envs.core.files import MAX_JSON_BYTES, is_unused, read_versioned_json, write_atomically

_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # As an editor may save the file.
_OTHER_BYTES = (
    4096  # Of a record, beside its moves and names, with the longest reason for a forfeit.
)


class TournamentFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._settings = path / "tournament.json"
        self._games = path / "games.jsonl"

    def read_settings(self) -> dict[str, Any]:
        return read_versioned_json(self._settings, "tournament", FORMAT_VERSION)

    def require_usable(self) -> None:
        if not self._settings.exists() and not is_unused(self.path, self._settings):
            raise InputError(
                f"{self.path} is neither empty nor a tournament's: choose another folder"
            )

    def require_room(self, games: int, game: Game, names: Sequence[str]) -> None:
        """Refuse a tournament whose games might not fit into a file that can be read again."""
        longest_move = max(len(game.format_move(action)) for action in range(game.num_actions))
        longest_name = max(len(json.dumps(name)) for name in names)
        record = (
            game.max_moves * (longest_move + 4) + game.num_players * longest_name + _OTHER_BYTES
        )
        if games * record > MAX_BYTES:
            raise InputError(
                f"{games:,} games of {game.spec} could take over {MAX_BYTES >> 30} GiB, too large "
                f"a record file: the limit for these is {MAX_BYTES // record:,} games"
            )

    def begin(self, settings: Settings, field: Field) -> list[GameRecord]:
        """Returns the games already played."""
        wanted = json.loads(json.dumps(vars(settings)))
        wanted["identities"] = [entrant.identity for entrant in field.entrants]
        if self._settings.exists():
            self._require_same(self.read_settings(), wanted)
        content = {
            "format_version": FORMAT_VERSION,
            **wanted,
            "specs": [entrant.spec for entrant in field.entrants],
            "anchor": settings.agents[field.anchor],
        }
        encoded = json.dumps(content, indent=2).encode()
        if len(encoded) > MAX_JSON_BYTES:
            raise InputError("the agents' names are too long to store: give shorter ones")
        write_atomically(self._settings, encoded)
        if not self._games.exists():
            return []
        self._drop_unfinished_writes()
        try:
            return read_records(self._games)
        except InputError as error:
            raise InputError(f"{error}; without that line, its game is played again") from None

    def add(self, records: Sequence[GameRecord]) -> None:
        with self._games.open("ab") as file:
            file.write(b"".join(record.to_line() for record in records))

    def finish(self, results: Tournament) -> None:
        # Slow to import, and most users of the agents never need them.
        from osotrio.agents.tournaments.picture import draw_tournament
        from osotrio.agents.tournaments.report import as_csv, as_json

        write_atomically(self._games, b"".join(record.to_line() for record in results.records))
        write_atomically(self.path / "results.json", as_json(results).encode())
        write_atomically(self.path / "results.csv", as_csv(results).encode(errors="replace"))
        write_atomically(self.path / "results.png", draw_tournament(results))

    def _require_same(self, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
        for name, value in wanted.items():
            before = stored.get(name)
            if before == value:
                continue
            if isinstance(before, list) and isinstance(value, list) and len(before) == len(value):
                name, (before, value) = (
                    "the agent",
                    next(pair for pair in zip(before, value, strict=True) if pair[0] != pair[1]),
                )
            raise InputError(
                f"{self.path} holds a tournament with {name} {quote(before)}, not {quote(value)}: "
                "choose another folder"
            )

    def _drop_unfinished_writes(self) -> None:
        """A crash can leave half a line, or zero bytes anywhere. Those games are played again."""
        content = self._games.read_bytes()
        *lines, _unfinished = content.split(b"\n")
        whole = b"".join(line + b"\n" for line in lines if b"\0" not in line)
        if whole != content and not content.startswith(_UTF_16_MARKS):
            write_atomically(self._games, whole)
