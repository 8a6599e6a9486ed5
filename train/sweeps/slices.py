"""A run trains from one checkpoint to the next in each job, so a lost worker costs only that."""

import contextlib
import tempfile
from pathlib import Path
from typing import NamedTuple

from osotrio.train.runs.folder import RunFolder
from osotrio.train.trainer.plan import Plan
from osotrio.train.trainer.sources import Sources
from osotrio.util import InputError, describe
from osotrio.util.files import write_atomically
from osotrio.util.folders import LOCK_NAMES
from osotrio.util.interrupts import loading_torch
from osotrio.util.progress import quietly

Job = tuple[Plan, Sources]
Files = dict[str, bytes]


class Progress(NamedTuple):
    share: float
    """Of the run. At 1 it is also evaluated, or has failed."""
    failure: str = ""


def train_slice(job: Job, path: Path, worker: int) -> Progress:
    """Train to the next checkpoint. Only a fault of the system, which all runs meet, is raised."""
    try:
        return Progress(_train(*job, path, worker))
    except OSError:
        raise
    except Exception as error:
        return Progress(1.0, str(error) if isinstance(error, InputError) else describe(error))


def _train(plan: Plan, sources: Sources, path: Path, worker: int) -> float:
    with loading_torch("training"):  # Only workers need it.
        from osotrio.agents.networks.devices import pick_device
        from osotrio.agents.networks.isolation import torch_defaults
        from osotrio.train.trainer.loop import Trainer

    has_begun = RunFolder(path).settings.exists()
    folder = RunFolder.existing(path) if has_begun else RunFolder.new(path, plan.game.name)
    device = pick_device(plan.device, worker)
    with torch_defaults(plan.threads), quietly():
        trainer = Trainer(plan, sources, folder, device)
        trainer.run(until_checkpoint=True)
    return trainer.share_done


def train_copy(job: Job, name: Path, worker: int, files: Files) -> tuple[Progress, Files]:
    """`train_slice` on a machine without the folder. Returns the changed files too."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        _write(name, files)
        progress = train_slice(job, name, worker)
        now = _read(name, [path for path in name.rglob("*") if path.name not in LOCK_NAMES])
        return progress, {key: new for key, new in now.items() if files.get(key) != new}


def files_to_resume(path: Path) -> Files:
    folder = RunFolder(path)
    last_events = list(folder.events_by_number().values())[-1:]
    return _read(path, [folder.settings, folder.checkpoint, folder.metrics, *last_events])


def take_back(path: Path, files: Files) -> None:
    """Write a worker's files, in an order that leaves a run to resume wherever it is cut off."""
    folder = RunFolder(path)
    places = {folder.settings: -1, folder.checkpoint: 1, folder.model: 2, folder.evaluation: 3}
    _write(path, dict(sorted(files.items(), key=lambda file: places.get(path / file[0], 0))))


def _read(folder: Path, paths: list[Path]) -> Files:
    present = filter(Path.is_file, paths)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in present}


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)
