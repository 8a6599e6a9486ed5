"""A tournament's folder: its settings, the games so far, and at the end its results."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from osotrio import migrations
from osotrio.agents.arena.records import MAX_BYTES, GameRecord, read_records
from osotrio.agents.arena.tournaments.entrants import Field
from osotrio.agents.arena.tournaments.payoffs import CrossPlay
from osotrio.agents.arena.tournaments.results import Tournament
from osotrio.agents.arena.tournaments.schedule import Settings
from osotrio.envs import Game, InputError
from osotrio.util.files import read_text, write_atomically
from osotrio.util.folders import Entry, WorkFolder

_OTHER_BYTES = 4096  # Of a record, beside its moves and names.


class TournamentFolder(WorkFolder):
    kind, format_version = "tournament", migrations.TOURNAMENT
    settings = Entry("tournament.json")
    games = Entry("games.jsonl")
    earlier_games = Entry("earlier-games.jsonl")

    def require_room(self, games: int, game: Game, names: Sequence[str]) -> None:
        """Refuse a tournament whose games might not fit into a file that can be read again."""
        longest_move = max(map(len, game.move_names))
        longest_name = max(len(json.dumps(name)) for name in names)
        record = (
            game.max_moves * (longest_move + 4) + game.num_players * longest_name + _OTHER_BYTES
        )
        if games * record > MAX_BYTES:
            raise InputError(
                f"{games:,} games of {game.spec} could take over {MAX_BYTES >> 30} GiB, too large "
                f"a record file: the limit for these is {MAX_BYTES // record:,} games"
            )

    def read_settings(self) -> dict[str, Any]:
        return migrations.tournament(super().read_settings())

    @contextlib.contextmanager
    def begun(self, settings: Settings, field: Field) -> Iterator[list[GameRecord]]:
        """Store the settings and agents, which must match any that are there. Gives the games."""
        wanted = json.loads(json.dumps(vars(settings)))
        wanted["identities"] = [entrant.identity for entrant in field.entrants]
        if self.settings.exists():
            self._require_same(self.read_settings(), wanted)
        records = self._games_so_far()
        if not self.fingerprints.exists():
            records = self._without_own_code(records, field)
        specs = [entrant.spec for entrant in field.entrants]
        with self.pinned(field.fingerprints):
            self.write_settings(wanted | {"specs": specs, "anchor": settings.agents[field.anchor]})
            yield records

    def _games_so_far(self) -> list[GameRecord]:
        if not self.games.exists():
            return []
        self._drop_unfinished_writes()
        try:
            return read_records(self.games)
        except InputError as error:
            raise InputError(f"{error}; without that line, its game is played again") from None

    def _without_own_code(self, records: list[GameRecord], field: Field) -> list[GameRecord]:
        """Set aside the games of agents that the folder knows only by name, to play them again."""
        unknown = {entrant.name for entrant in field.entrants if entrant.own_code}
        known = [record for record in records if unknown.isdisjoint(record.agents)]
        if len(known) < len(records):
            write_atomically(self.earlier_games, self.games.read_bytes())
            write_atomically(self.games, b"".join(record.to_line() for record in known))
        return known

    def add(self, records: Sequence[GameRecord]) -> None:
        with self.games.open("ab") as file:
            file.write(b"".join(record.to_line() for record in records))

    def finish(self, results: Tournament | CrossPlay) -> None:
        from osotrio.agents.arena.tournaments.plot import plot_tournament  # Slow to import.

        picture = results.as_png() if isinstance(results, CrossPlay) else plot_tournament(results)
        write_atomically(self.games, b"".join(record.to_line() for record in results.records))
        self.write_results(results.as_json(), results.as_csv(), picture)

    def _require_same(self, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
        for name, value in wanted.items():
            before = stored.get(name)
            if before == value:
                continue
            if isinstance(before, list) and isinstance(value, list) and len(before) == len(value):
                name, pairs = "the agent", zip(before, value, strict=True)
                before, value = next((old, new) for old, new in pairs if old != new)
            raise self.holds_other(name, before, value)

    def _drop_unfinished_writes(self) -> None:
        """Remove half a line, and lines with zero bytes, as a crash leaves them."""
        *lines, _unfinished = read_text(self.games, "record file", MAX_BYTES).split("\n")
        whole = "".join(f"{line}\n" for line in lines if "\0" not in line)
        write_atomically(self.games, whole.encode())
