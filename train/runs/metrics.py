"""A run's metrics, one row an update, as JSON Lines and as TensorBoard events."""

import contextlib
import io
import json
import math
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from osotrio.envs.core.files import write_atomically
from osotrio.train.runs.folder import RunFolder

Row = dict[str, float]

_EVENT_FILES = "events.out.tfevents.*.osotrio"


class MetricsLog:
    """Writes at once: TensorBoard's own writer meets a full disk in a thread, and hangs."""

    def __init__(self, folder: RunFolder, keep_until_steps: int) -> None:
        """Rows from after the checkpoint are dropped, since their training will be done again."""
        self.rows = [row for row in read_rows(folder.metrics) if row["steps"] <= keep_until_steps]
        self._lines = folder.metrics
        write_atomically(self._lines, b"".join(map(_as_line, self.rows)))
        folder.events.mkdir(exist_ok=True)
        for stale in folder.events.glob(_EVENT_FILES):
            stale.unlink()
        self._events = folder.events / _EVENT_FILES.replace("*", str(time.time_ns()))
        opening = _as_record(Event(wall_time=time.time(), file_version="brain.Event:2"))
        self._events.write_bytes(opening + b"".join(map(_as_event, self.rows)))

    def add(self, row: Row) -> None:
        row = {name: value for name, value in row.items() if math.isfinite(value)}
        self.rows.append(row)
        for path, content in ((self._lines, _as_line(row)), (self._events, _as_event(row))):
            with path.open("ab") as file:
                file.write(content)


def read_rows(path: Path) -> list[Row]:
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with contextlib.suppress(ValueError):  # A crash can leave half a line.
            row = json.loads(line)
            if isinstance(row, dict) and isinstance(row.get("steps"), int):
                rows.append({name: row[name] for name in row if isinstance(row[name], int | float)})
    return rows


def _as_line(row: Row) -> bytes:
    return f"{json.dumps(row)}\n".encode()


def _as_event(row: Row) -> bytes:
    values = [
        Summary.Value(tag=name if "/" in name else f"train/{name}", simple_value=value)
        for name, value in row.items()
        if name != "steps"
    ]
    event = Event(wall_time=time.time(), step=int(row["steps"]), summary=Summary(value=values))
    return _as_record(event)


def _as_record(event: Event) -> bytes:
    record = io.BytesIO()
    RecordWriter(record).write(event.SerializeToString())
    return record.getvalue()
