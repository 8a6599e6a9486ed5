"""A run's metrics, one row an update. Reading them needs no TensorBoard."""

import contextlib
import json
from pathlib import Path

Row = dict[str, float]

PAR = "par"


def score_key(baseline: str) -> str:
    return f"score/{baseline}"


def read_rows(path: Path) -> list[Row]:
    rows = []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with contextlib.suppress(ValueError):  # A crash can leave half a line.
            row = json.loads(line)
            if isinstance(row, dict) and isinstance(row.get("steps"), int):
                rows.append({name: row[name] for name in row if isinstance(row[name], int | float)})
    return rows
