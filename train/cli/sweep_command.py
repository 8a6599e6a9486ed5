"""`osotrio sweep`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from osotrio.agents.parallel import WorkerCount
from osotrio.envs import InputError
from osotrio.train.api import sweep
from osotrio.train.cli.output import only_results, show
from osotrio.train.cli.parsing import parse, shown_as
from osotrio.train.cli.train_command import TrainArguments
from osotrio.train.util.stopping import stopping_on_signals
from osotrio.util.progress import say


@dataclasses.dataclass(frozen=True)
class SweepArguments(TrainArguments):
    """Train several seeds, or the grid under [sweep] in a config file, and compare the results."""

    seeds: Annotated[tuple[int, ...], shown_as("N [N ...]")] = ()
    """How many seeds, counted from --seed, or two or more seeds themselves. By default 3 seeds."""
    out: Path | None = None
    """A folder for the sweep, or one that holds it already. By default runs/sweep-N."""
    resume: Path | None = None
    """Go on with the sweep in this folder."""
    ray: str | None = None
    """Train on this Ray cluster: local, auto, HOST:PORT or ray://HOST:PORT."""
    workers: WorkerCount | None = None
    """Runs at a time. By default one a core, or one for each CPU of the cluster."""


def run(arguments: Sequence[str]) -> None:
    given = parse(SweepArguments, "sweep", arguments)
    if "--seeds" in arguments and not given.seeds:
        raise InputError("--seeds needs a value")
    seeds = given.seeds[0] if len(given.seeds) == 1 else given.seeds or None
    with stopping_on_signals(), only_results():
        results = sweep(given, seeds=seeds, quiet=given.quiet)
    show(results, given.json)
    say(f"The runs, results.csv and results.png are in {results.folder}")
