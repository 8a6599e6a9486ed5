"""A tournament's folder: its settings, the games so far, and at the end its results."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from osotrio.agents.matches.records import GameRecord, read_records
from osotrio.agents.tournaments.entrants import Field
from osotrio.agents.tournaments.schedule import Settings
from osotrio.agents.tournaments.standings import FORMAT_VERSION, Tournament
from osotrio.envs import InputError
from osotrio.envs.core.errors import quote
from osotrio.envs.core.files import is_unused, read_versioned_json, write_atomically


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
        write_atomically(self._settings, json.dumps(content, indent=2).encode())
        if not self._games.exists():
            return []
        self._mend_last_line()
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

    def _mend_last_line(self) -> None:
        """A crash can leave half a line, whose game is then played again."""
        content = self._games.read_bytes()
        whole, _, last = content.rpartition(b"\n")
        if last.strip(b"\0 \r"):
            os.truncate(self._games, len(whole) + bool(whole))
