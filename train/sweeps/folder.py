"""A sweep's folder: what it is to run, a folder for each run, and at the end its results."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from osotrio.envs import InputError
from osotrio.envs.core.errors import quote
from osotrio.envs.core.files import is_unused, read_versioned_json, write_atomically
from osotrio.train.config import checked_values
from osotrio.train.sweeps.grid import Grid, checked_grid, checked_seeds, flattened
from osotrio.train.sweeps.results import FORMAT_VERSION, Sweep
from osotrio.train.sweeps.slices import MOVABLE

_MAY_CHANGE = (*MOVABLE, "seed")


class Design(NamedTuple):
    settings: dict[str, Any]
    """Those that all runs share."""
    grid: Grid
    seeds: list[int]


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._design = path / "sweep.json"

    def read_design(self) -> Design:
        stored = read_versioned_json(self._design, "sweep", FORMAT_VERSION)
        try:
            settings, grid = checked_values(stored["settings"]), checked_grid(stored["grid"])
            return Design(settings, grid, checked_seeds(stored["seeds"], 0))
        except (InputError, KeyError, AttributeError) as error:
            raise InputError(f"{self._design} is damaged: {error}") from None

    def joined(self, design: Design) -> Design:
        """With the seeds and values that are here already. All the runs must stay comparable."""
        if not self._design.exists():
            if not is_unused(self.path, self._design):
                raise InputError(f"{self.path} is neither empty nor a sweep's: choose another")
            return design
        stored = self.read_design()
        before, now = (
            dict(flattened(each.settings)) | {"a grid over": sorted(each.grid)}
            for each in (stored, design)
        )
        for name in sorted((before.keys() | now.keys()) - set(_MAY_CHANGE)):
            if before.get(name) != now.get(name):
                old, new = (quote(each.get(name, "the default")) for each in (before, now))
                raise InputError(
                    f"{self.path} holds a sweep with {name} {old}, not {new}: choose another folder"
                )
        grid = {name: _union(values, design.grid[name]) for name, values in stored.grid.items()}
        return Design(design.settings, grid, _union(stored.seeds, design.seeds))

    def begin(self, design: Design) -> None:
        content = {"format_version": FORMAT_VERSION, **design._asdict()}
        write_atomically(self._design, json.dumps(content, indent=2).encode())

    def finish(self, results: Sweep) -> None:
        from osotrio.train.sweeps.picture import draw_sweep  # Slow to import.

        write_atomically(self.path / "results.json", results.as_json().encode())
        write_atomically(self.path / "results.csv", results.as_csv().encode())
        write_atomically(self.path / "results.png", draw_sweep(results))


def _union(old: list[Any], new: list[Any]) -> list[Any]:
    return list(dict.fromkeys([*old, *new]))
