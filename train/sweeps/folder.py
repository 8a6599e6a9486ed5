"""A sweep's folder: what it is to run, a folder for each run, and at the end its results."""

from typing import Any, NamedTuple

from osotrio import migrations
from osotrio.envs import InputError
from osotrio.train.sweeps.grid import Grid, checked_grid, checked_seeds
from osotrio.train.sweeps.results import Sweep
from osotrio.train.trainer.config import as_stored, checked_values
from osotrio.util.folders import Entry, WorkFolder
from osotrio.util.options import flattened, nested

_MAY_CHANGE = ("device", "threads", "checkpoint_seconds", "seed")


class Design(NamedTuple):
    settings: dict[str, Any]
    """Those that all runs share."""
    grid: Grid
    seeds: list[int]


class SweepFolder(WorkFolder):
    kind, format_version = "sweep", migrations.SWEEP
    settings = Entry("sweep.json")

    def read_design(self) -> Design:
        stored = self.read_settings()
        try:
            values = dict(flattened(stored["settings"]))
            settings = checked_values(migrations.settings(values, stored["format_version"])[0])
            return Design(settings, checked_grid(stored["grid"]), checked_seeds(stored["seeds"], 0))
        except (InputError, KeyError, AttributeError) as error:
            raise InputError(f"{self.settings} is damaged: {error}") from None

    def write_design(self, design: Design) -> None:
        settings = nested({name: as_stored(value) for name, value in design.settings.items()})
        grid = {name: list(map(as_stored, values)) for name, values in design.grid.items()}
        self.write_settings({"settings": settings, "grid": grid, "seeds": design.seeds})

    def joined(self, design: Design) -> Design:
        """The design with the seeds and values already here, if its runs are comparable."""
        self.require_usable()
        if not self.settings.exists():
            return design
        stored = self.read_design()
        before, now = (
            {name: as_stored(value) for name, value in each.settings.items()}
            | {"a grid over": sorted(each.grid)}
            for each in (stored, design)
        )
        for name in sorted((before.keys() | now.keys()) - set(_MAY_CHANGE)):
            if before.get(name) != now.get(name):
                old, new = (each.get(name, "the default") for each in (before, now))
                raise self.holds_other(name, old, new)
        grid = {name: _union(values, design.grid[name]) for name, values in stored.grid.items()}
        return Design(design.settings, checked_grid(grid), _union(stored.seeds, design.seeds))

    def finish(self, results: Sweep) -> None:
        from osotrio.train.sweeps.plot import plot_sweep  # Slow to import.

        self.write_results(results.as_json(), results.as_csv(), plot_sweep(results))


def _union(old: list[Any], new: list[Any]) -> list[Any]:
    """Of equal values the new one stays, since it may be a user's object."""
    return list({as_stored(value): value for value in [*old, *new]}.values())
