"""`sweep`: train every setting with every seed, and go on where an earlier call stopped."""

import collections
import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from osotrio import migrations
from osotrio.agents.parallel import Cluster, WorkerDiedError, cluster_at, local_pool
from osotrio.envs import InputError
from osotrio.train.runs.folder import RunFolder
from osotrio.train.sweeps import slices
from osotrio.train.sweeps.comparable import fingerprinter, require_unaltered
from osotrio.train.sweeps.folder import Design, SweepFolder
from osotrio.train.sweeps.grid import (
    DEFAULT_SEEDS,
    Trial,
    checked_grid,
    checked_seeds,
    expand,
)
from osotrio.train.sweeps.results import Sweep, summarize
from osotrio.train.trainer.config import PLACES, TrainConfig, given_values, merge, read_settings
from osotrio.train.trainer.plan import refuse_useless
from osotrio.train.trainer.sources import announce_imports, load_sources, try_sources
from osotrio.train.util.errors import remembered, resumable, resume_hint
from osotrio.util.folders import create_numbered
from osotrio.util.machine import cores
from osotrio.util.progress import progress, quietly, say

_Layer = tuple[dict[str, Any], Any, Any]
"""Settings, a grid and seeds from one source."""


def sweep(
    config: TrainConfig | None = None,
    *,
    seeds: int | Sequence[int] | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    quiet: bool = False,
) -> Sweep:
    """Train each combination of settings with each seed, one run a core, and compare them.

    Args:
        config: What the runs share. Its `out` and `resume` are the sweep's folder.
        seeds: How many, counted from the config's seed, or a list of them. By default 3.
        grid: The values to try by each setting's name, as in `{"ppo.width": [64, 256]}`.
        quiet: Whether to show no progress.
    """
    config = TrainConfig() if config is None else config
    with quietly(quiet):
        return _sweep(config, seeds, grid, functools.partial(sweep, grid=grid, quiet=quiet))


def _sweep(config: TrainConfig, seeds: Any, grid: Any, again: Callable[..., Sweep]) -> Sweep:
    values = given_values(config)
    layers = [(values, grid, seeds)]
    if "config" in values:
        layers.insert(0, _file_layer(values["config"]))
    settings_file = values.get("config")
    places = {name: own.pop(name) for own, *_ in layers for name in PLACES if name in own}
    out, resume, _, ray, workers = map(places.get, PLACES)
    path, design = SweepFolder.chosen(out, resume), _design(layers, resume)
    if path:
        design = SweepFolder(path).joined(design)
    root = SweepFolder(path).path if path else None
    trials = expand(*design, root)
    plans, typed = [trial.plan for trial in trials], checked_grid(grid or {}).values()
    if not (path and SweepFolder(path).settings.exists()):
        _refuse_useless(design, trials)
    announce_imports(plans, [*values.values(), *typed], settings_file or path)
    with progress("getting ready"):
        trials = _with_sources(trials, root)
    if root:
        require_unaltered(trials, root)
        _say_what_is_gone(trials, root)
    threads = max(trial.plan.threads for trial in trials)
    with cluster_at(ray, workers, threads) as cluster:
        folder = SweepFolder(path or create_numbered("sweep"))
        hint = functools.partial(resume_hint, folder.path, ray, "sweep")
        with (
            resumable(folder, hint, "the checkpoints are kept"),
            remembered(folder.path, again, config),
            folder.claimed(),
            folder.pinned(fingerprinter(trials, folder.path, resume is not None)),
        ):
            folder.write_design(design)
            size = workers or max(cores() // threads, 1)
            failures = _train(trials, folder.path, size, cluster)
            if len(failures) == len(trials):
                raise InputError(f"every run failed, the first because: {failures[0]}")
            results = summarize(trials, failures, folder.path)
            folder.finish(results)
    return results


def _file_layer(file: Path) -> _Layer:
    settings, table, notes = read_settings(file)
    for note in notes:
        say(note, even_if_quiet=True)
    try:
        seeds = table.pop("seeds", None) if isinstance(table, dict) else None
        return settings, checked_grid({} if table is None else table), seeds
    except InputError as error:
        raise InputError(f"{file}, under [sweep]: {error}") from None


def _design(layers: list[_Layer], resume: Path | None) -> Design:
    """Merge the layers: arguments win over the config file, and that over a stored sweep."""
    design = SweepFolder(resume).read_design() if resume else None
    settings, table, listed = design or ({}, {}, DEFAULT_SEEDS)
    for own_settings, own_grid, own_seeds in layers:
        table = {name: each for name, each in table.items() if name not in own_settings}
        table |= checked_grid(own_grid or {})
        settings, listed = merge(settings, own_settings), listed if own_seeds is None else own_seeds
    return Design(settings, table, checked_seeds(listed, settings.get("seed", 0)))


def _refuse_useless(design: Design, trials: list[Trial]) -> None:
    for trial in trials:
        if trial.why_untrainable:
            raise InputError(f"{trial.why_untrainable}. Leave it out of the grid")
    given = list(design.settings.items())
    for name, values in design.grid.items():
        for value in values:
            given += migrations.settings({name: value}, migrations.SWEEP)[0].items()
    refuse_useless([trial.plan for trial in trials], given)


def _say_what_is_gone(trials: list[Trial], root: Path) -> None:
    """Name the settings of its earlier runs that those still to be trained no longer have."""
    files = (RunFolder(root / trial.folder).settings for trial in trials)
    if any(trial.sources for trial in trials):
        for note in (note for file in files if file.exists() for note in read_settings(file).notes):
            say(note, even_if_quiet=True)


def _with_sources(trials: list[Trial], root: Path | None) -> list[Trial]:
    """Load what the unfinished runs need, and try that out once for each setting."""
    loaded, to_try = [], {}
    for trial in trials:
        folder = RunFolder(root / trial.folder) if root else None
        if not (folder and folder.evaluation.exists()):
            sources = load_sources(trial.plan, folder)
            to_try[trial.folder.parent] = trial.plan, sources
            trial = trial._replace(sources=sources)
        loaded.append(trial)
    for plan, sources in to_try.values():
        try_sources(plan, sources)
    return loaded


def _train(
    trials: list[Trial], root: Path, workers: int, cluster: Cluster | None
) -> dict[int, str]:
    """Train what is not finished. Returns why runs failed, by their number."""
    failures: dict[int, str] = {}
    worker_of: dict[int, int] = {}
    shares = [float(RunFolder(root / trial.folder).evaluation.exists()) for trial in trials]
    for number, trial in enumerate(trials):
        if shares[number] < 1 and trial.why_untrainable:
            shares[number], failures[number] = 1.0, trial.why_untrainable
    waiting = collections.deque(number for number, share in enumerate(shares) if share < 1)
    say(f"Runs to train in {root}: {len(waiting)} of {len(trials)}")
    with contextlib.ExitStack() as held:
        task = held.enter_context(progress("training"))
        local = min(workers, len(waiting))
        pool = held.enter_context(local_pool(local)) if cluster is None else cluster
        while waiting or len(pool):
            while waiting and len(pool) < pool.size:
                number = waiting.popleft()
                name = trials[number].folder
                job = pool.share((trials[number].plan, trials[number].sources), f"the run {name}")
                worker = worker_of[number] = min(set(range(pool.size)) - set(worker_of.values()))
                if cluster is None:
                    pool.submit(number, slices.train_slice, job, root / name, worker)
                else:
                    files = slices.files_to_resume(root / name)
                    pool.submit(number, slices.train_copy, job, name, worker, files)
            task.update(sum(shares) / len(shares), f"{shares.count(1)} of {len(shares)} runs done")
            try:
                number, reached = pool.next_result()
                if cluster is not None:
                    reached, files = reached
                    slices.take_back(root / trials[number].folder, files)
            except WorkerDiedError as error:
                number, reached = error.key, slices.Progress(1.0, str(error))
            del worker_of[number]
            shares[number] = reached.share
            if reached.failure:
                failures[number] = reached.failure
                say(f"{trials[number].folder} failed: {reached.failure}")
            if reached.share < 1:
                waiting.appendleft(number)
    return failures
