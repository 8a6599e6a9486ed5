"""From settings, a grid and seeds to the runs of a sweep, all checked before any begins."""

import contextlib
import dataclasses
import hashlib
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np

from osotrio.envs import InputError, make_game
from osotrio.envs.util import Range, checked, quote
from osotrio.envs.util.references import Reference
from osotrio.train.runs.folder import RunFolder
from osotrio.train.trainer.config import (
    BUDGET,
    PLACES,
    Plan,
    RunSeed,
    algos_with,
    checked_values,
    in_words,
    merge,
    plan_for,
    read_settings,
    stored_plan,
)
from osotrio.train.trainer.init import SCRATCH
from osotrio.train.trainer.sources import carried

DEFAULT_SEEDS = 3
_MOST_RUNS = 1_000
_LONGEST_NAME = 100
_FIXED_BY_FIRST_RUN = ("ppo", "alphazero", "planes", "init")

Grid = dict[str, list[Any]]
"""The values of each setting, by names such as `minutes` and `ppo.width`."""


class Trial(NamedTuple):
    """One run of a sweep."""

    setting: dict[str, Any]
    """Its values from the grid."""
    plan: Plan

    @property
    def folder(self) -> Path:
        return _folder_of(self.setting) / f"seed-{self.plan.seed}"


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
        if algos := algos_with(name):
            raise InputError(f"in a grid, write {name} with its method, as in {algos[0]}.{name}")
        if name in grid:
            raise InputError(f"the grid has {name} twice")
        if not _is_list(values) or not len(values):
            raise InputError(f"{name} in the grid must be a list of values, not {quote(values)}")
        _require_few(len(values))
        grid[name] = _distinct(name, [_checked_value(name, value) for value in values])
    return grid


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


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
    plans = [_plan(values, each, root) for each in settings]
    return [
        Trial(setting, dataclasses.replace(plan, seed=seed))
        for seed in seeds
        for setting, plan in zip(settings, plans, strict=True)
    ]


def _plan(values: dict[str, Any], setting: dict[str, Any], root: Path | None) -> Plan:
    """A setting's plan. Once one of its seeds has begun, the others take the same defaults."""
    common = {n: v for n, v in flattened(values) if _applies(n, setting.get("algo"))}
    merged = merge(*(checked_values(_nested(each)) for each in (common, setting)))
    for path in sorted((root / _folder_of(setting)).glob("seed-*")) if root else []:
        with contextlib.suppress(InputError):
            stored, _ = read_settings(RunFolder(path).settings)
            fixed = _FIXED_BY_FIRST_RUN + (() if merged.keys() & BUDGET else BUDGET)
            kept = {name: stored[name] for name in fixed if name in stored}
            return plan_for(merged | carried(kept, merged), has_begun=True)
    plan = plan_for(merged)
    if root and "network" not in merged[plan.algo] and plan.init is None:
        merged[plan.algo] |= _network_so_far(root, plan)
        return plan_for(merged)
    return plan


def _network_so_far(root: Path, plan: Plan) -> dict[str, Any]:
    """That of the sweep's runs from scratch, which may have begun under an earlier default."""
    for path in sorted(root.glob("**/seed-*")):
        with contextlib.suppress(InputError):
            begun = stored_plan(RunFolder(path))
            if (begun.game, begun.algo, begun.init) == (plan.game, plan.algo, None):
                return {"network": begun.settings.network}
    return {}


def _applies(name: str, algo: str | None) -> bool:
    return algo is None or "." not in name or name.startswith(f"{algo}.")


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in flat.items():
        heading, _, key = name.rpartition(".")
        (table.setdefault(heading, {}) if heading else table)[key] = value
    return table


def _checked_value(name: str, value: Any) -> Any:
    if name == "init" and value is None:
        return SCRATCH
    known = dict(flattened(checked_values(_nested({name: value})))).get(name)
    if known is None:
        raise InputError(f"{name} in the grid cannot be {quote(value)}")
    return make_game(known).spec if name == "game" else known


def _distinct(name: str, values: list[Any]) -> list[Any]:
    """The values without repeats. Different ones may not share a name: files keep only that."""
    by_folder: dict[str, Any] = {}
    for value in values:
        first = by_folder.setdefault(_folder_name(value), value)
        if first != value or _objects_in(first) != _objects_in(value):
            raise InputError(f"two values of {name} in the grid are both called {in_words(value)}")
    return list(by_folder.values())


def _objects_in(value: Any) -> list[int]:
    names = value if isinstance(value, tuple) else [value]
    return [id(name.target) for name in names if isinstance(name, Reference)]


def _is_list(values: Any) -> bool:
    return isinstance(values, list | tuple | range | np.ndarray)


def _require_few(runs: int) -> None:
    if runs > _MOST_RUNS:
        raise InputError(f"this sweep has {runs:,} runs, and the limit is {_MOST_RUNS:,}")
