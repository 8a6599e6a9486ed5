"""Writes a run's metrics as JSON Lines and as TensorBoard events."""

import io
import json
import math
import time

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from osotrio import migrations
from osotrio.train.runs.folder import RunFolder
from osotrio.train.runs.metrics import Row, read_rows
from osotrio.util.files import write_atomically


class MetricsLog:
    """Appends each row to both files. TensorBoard's own writer would hang on a full disk."""

    def __init__(self, folder: RunFolder, keep_until_steps: int, par: float) -> None:
        """Open the log without the rows from after the checkpoint, which will be trained again."""
        stored = [row for row in read_rows(folder.metrics) if row["steps"] <= keep_until_steps]
        self.rows = migrations.metrics(stored, par)
        for path in folder.events_by_number().values() if self.rows != stored else ():
            path.unlink()  # They are written again from the rows.
        self._lines = folder.metrics
        write_atomically(self._lines, b"".join(map(_as_line, self.rows)))
        folder.events.mkdir(exist_ok=True)
        earlier = folder.events_by_number()
        self._events = folder.event_file(max(time.time_ns(), max(earlier, default=0) + 1))
        events = [Event(wall_time=time.time(), file_version="brain.Event:2")]
        if earlier:
            # A start makes TensorBoard drop the points from that step on. It ignores the first.
            start = SessionLog(status=SessionLog.START)
            restart = Event(wall_time=time.time(), step=keep_until_steps + 1, session_log=start)
            events += [restart, restart]
        elif self.rows:
            began = time.time() - self.rows[-1].get("seconds", 0)
            events += [_as_event(row, began + row.get("seconds", 0)) for row in self.rows]
        self._events.write_bytes(b"".join(map(_as_record, events)))

    def add(self, row: Row) -> None:
        row = {name: value for name, value in row.items() if math.isfinite(value)}
        self.rows.append(row)
        event = _as_record(_as_event(row, time.time()))
        for path, content in ((self._lines, _as_line(row)), (self._events, event)):
            with path.open("ab") as file:
                file.write(content)


def _as_line(row: Row) -> bytes:
    return f"{json.dumps(row)}\n".encode()


def _as_event(row: Row, wall_time: float) -> Event:
    values = [
        Summary.Value(tag=name if "/" in name else f"train/{name}", simple_value=value)
        for name, value in row.items()
        if name != "steps"
    ]
    return Event(wall_time=wall_time, step=int(row["steps"]), summary=Summary(value=values))


def _as_record(event: Event) -> bytes:
    """An event in its file's framing. This is the one use of TensorBoard's private writer."""
    record = io.BytesIO()
    RecordWriter(record).write(event.SerializeToString())
    return record.getvalue()
