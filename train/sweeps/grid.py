"""From settings, a grid and seeds to the runs of a sweep, all checked before any begins."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from osotrio.envs import InputError, make_game
from osotrio.envs.util import Range, checked, quote
from osotrio.train.trainer.config import (
    PLACES,
    Plan,
    RunSeed,
    algos_with,
    checked_values,
    merge,
    plan_for,
)

DEFAULT_SEEDS = 3
_MOST_RUNS = 1_000

Grid = dict[str, list[Any]]
"""The values of each setting, by names such as `minutes` and `ppo.width`."""


class Trial(NamedTuple):
    """One run of a sweep."""

    setting: dict[str, Any]
    """Its values from the grid."""
    plan: Plan

    @property
    def folder(self) -> Path:
        parts = (f"{name}={re.sub('[:=,/]', '-', str(v))}" for name, v in self.setting.items())
        return Path(*parts, f"seed-{self.plan.seed}")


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
        if algos_with(name):
            raise InputError(f"in a grid, write {name} with its method, as in ppo.width")
        if name in grid:
            raise InputError(f"the grid has {name} twice")
        if not _is_list(values) or not len(values):
            raise InputError(f"{name} in the grid must be a list of values, not {quote(values)}")
        _require_few(len(values))
        grid[name] = list(dict.fromkeys(_checked_value(name, value) for value in values))
    return grid


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def expand(values: dict[str, Any], grid: Grid, seeds: Sequence[int]) -> list[Trial]:
    """Every run, seed by seed, so that a sweep cut short has some of every setting."""
    _require_few(len(seeds) * math.prod(map(len, grid.values())))
    settings: list[dict[str, Any]] = []
    for choice in itertools.product(*grid.values()):
        setting = dict(zip(grid, choice, strict=True))
        if "algo" in setting:  # A setting of one method does not multiply the other's runs.
            setting = {n: v for n, v in setting.items() if _applies(n, setting["algo"])}
        if setting not in settings:
            settings.append(setting)
    return [Trial(each, _plan(values, each, seed)) for seed in seeds for each in settings]


def _plan(values: dict[str, Any], setting: dict[str, Any], seed: int) -> Plan:
    common = {n: v for n, v in flattened(values) if _applies(n, setting.get("algo"))}
    merged = merge(*(checked_values(_nested(each)) for each in (common, setting)))
    return plan_for(merged | {"seed": seed})


def _applies(name: str, algo: str | None) -> bool:
    return algo is None or "." not in name or name.startswith(f"{algo}.")


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in flat.items():
        heading, _, key = name.rpartition(".")
        (table.setdefault(heading, {}) if heading else table)[key] = value
    return table


def _checked_value(name: str, value: Any) -> Any:
    known = dict(flattened(checked_values(_nested({name: value})))).get(name)
    if known is None:
        raise InputError(f"{name} in the grid cannot be {quote(value)}")
    return make_game(known).spec if name == "game" else known


def _is_list(values: Any) -> bool:
    return isinstance(values, list | tuple | range | np.ndarray)


def _require_few(runs: int) -> None:
    if runs > _MOST_RUNS:
        raise InputError(f"this sweep has {runs:,} runs, and the limit is {_MOST_RUNS:,}")
