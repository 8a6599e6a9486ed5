"""From settings, a grid and seeds to the runs of a sweep, all checked before any begins."""

import contextlib
import dataclasses
import hashlib
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from osotrio import migrations
from osotrio.envs import InputError, make_game
from osotrio.train.runs.folder import RunFolder
from osotrio.train.trainer.config import (
    BUDGET,
    PLACES,
    SCRATCH,
    RunSeed,
    as_stored,
    checked_values,
    in_words,
    merge,
    read_settings,
)
from osotrio.train.trainer.plan import Plan, make_plan
from osotrio.train.trainer.sources import Sources
from osotrio.train.util.settings import Values
from osotrio.util import Range, checked, quote
from osotrio.util.options import flattened

DEFAULT_SEEDS = 3
_MOST_RUNS = 1_000
_LONGEST_NAME = 100
_PICK_RECIPE = ("game", "algo", "init")
_NETWORKS = ("ppo.network", "alphazero.network")

Grid = dict[str, list[Any]]
"""The values of each setting, by names such as `minutes` and `ppo.width`."""


class Trial(NamedTuple):
    """One run of a sweep."""

    setting: dict[str, Any]
    """Its values from the grid."""
    plan: Plan
    sources: Sources | None = None
    """Loaded only for a run that is still to be trained."""

    @property
    def folder(self) -> Path:
        return _folder_of(self.setting) / f"seed-{self.plan.seed}"

    @property
    def why_untrainable(self) -> str:
        """What of its setting no longer exists, and would give the run a false name."""
        values = {"game": self.plan.game.spec} | self.setting
        return next(iter(migrations.settings(values, migrations.SWEEP)[1]), "")


def _folder_of(setting: dict[str, Any]) -> Path:
    return Path(*(f"{name}={_folder_name(value)}" for name, value in setting.items()))


def _folder_name(value: Any) -> str:
    name = re.sub(r"""[:=,/\\<>"'|?*]""", "-", in_words(value))
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{hashlib.sha256(name.encode()).hexdigest()[:8]}-{name[9 - _LONGEST_NAME :]}"


def checked_seeds(seeds: Any, first: int) -> list[int]:
    """A number of seeds, counted from `first`, or the seeds themselves."""
    if not _is_list(seeds):
        count = checked("seeds", seeds, Annotated[int, Range(1, _MOST_RUNS)])
        seeds = range(first, first + count)
    if not 0 < len(seeds) <= _MOST_RUNS:
        raise InputError(f"give from 1 to {_MOST_RUNS:,} seeds, not {len(seeds):,}")
    return list(dict.fromkeys(checked("a seed", seed, RunSeed) for seed in seeds))


def checked_grid(table: Any) -> Grid:
    if not isinstance(table, Mapping):
        raise InputError(f"a sweep's grid is a table of lists, not {quote(table)}")
    grid: Grid = {}
    for name, values in flattened(table):
        if name in ("seed", *PLACES):
            way = "; give seeds" if name == "seed" else ""
            raise InputError(f"a grid cannot vary {name}{way}")
        if name in grid:
            raise InputError(f"the grid has {name} twice")
        if not _is_list(values) or not len(values):
            raise InputError(f"{name} in the grid must be a list of values, not {quote(values)}")
        _require_few(len(values))
        grid[name] = _distinct(name, [_checked_value(name, value) for value in values])
    return grid


def expand(
    values: dict[str, Any], grid: Grid, seeds: Sequence[int], root: Path | None = None
) -> list[Trial]:
    """Every run, seed by seed, so that a sweep cut short has some of every setting."""
    _require_few(len(seeds) * math.prod(map(len, grid.values())))
    settings: list[dict[str, Any]] = []
    for choice in itertools.product(*grid.values()):
        setting = dict(zip(grid, choice, strict=True))
        if "algo" in setting:  # A setting of one method does not multiply the other's runs.
            setting = {n: v for n, v in setting.items() if _applies(n, setting["algo"])}
        if setting not in settings:
            settings.append(setting)
    begun = [(each, stored) for each in settings if root and (stored := _first_run(root, each))]
    plans = [_plan(values, each, begun) for each in settings]
    return [
        Trial(setting, dataclasses.replace(plan, seed=seed))
        for seed in seeds
        for setting, plan in zip(settings, plans, strict=True)
    ]


def _first_run(root: Path, setting: Values) -> Values:
    """What one of a setting's runs has stored of all that has a default."""
    for path in sorted((root / _folder_of(setting)).glob("seed-*")):
        with contextlib.suppress(InputError):
            stored = read_settings(RunFolder(path).settings).values
            return {n: v for n, v in stored.items() if "." in n or n in ("planes", "init", *BUDGET)}
    return {}


def _plan(values: Values, setting: Values, begun: list[tuple[Values, Values]]) -> Plan:
    """A setting's plan. The defaults stay those that the sweep began with, in any release."""
    given = merge(values, checked_values(migrations.settings(setting, migrations.SWEEP)[0]))
    for other, stored in begun:
        if other == setting:  # Its paths are as they were found then, and no file holds an object.
            again = {
                n: v
                for n, v in given.items()
                if n not in stored or n in BUDGET or as_stored(v) != v
            }
            return make_plan(merge(stored, again), has_begun=True)
    for alike in (_PICK_RECIPE + _NETWORKS, _PICK_RECIPE):  # Stored networks may differ in recipe.
        for other, stored in begun:
            if all(other.get(name) == setting.get(name) for name in alike):
                return make_plan(merge(stored, given))
    return make_plan(given)


def _applies(name: str, algo: str) -> bool:
    return "." not in name or name.startswith(f"{algo}.")


def _checked_value(name: str, value: Any) -> Any:
    if name == "init" and value is None:
        return SCRATCH
    if name in migrations.FORMER:  # A stored sweep's folders and rows keep their names.
        return checked(name, value, migrations.FORMER[name])
    known = checked_values({name: value}).get(name)
    if known is None:
        raise InputError(f"{name} in the grid cannot be {quote(value)}")
    return make_game(known).spec if name == "game" else known


def _distinct(name: str, values: list[Any]) -> list[Any]:
    """The values without repeats. Different ones may not share a name: files keep only that."""
    by_folder: dict[str, Any] = {}
    for value in values:
        first = by_folder.setdefault(_folder_name(value), value)
        if first != value:
            raise InputError(f"two values of {name} in the grid are both called {in_words(value)}")
    return list(by_folder.values())


def _is_list(values: Any) -> bool:
    return isinstance(values, list | tuple | range | np.ndarray)


def _require_few(runs: int) -> None:
    if runs > _MOST_RUNS:
        raise InputError(f"this sweep has {runs:,} runs, and the limit is {_MOST_RUNS:,}")
