"""A run trains from one checkpoint to the next in each job, so a lost worker costs only that."""

import contextlib
import tempfile
from pathlib import Path

from osotrio.envs.core.files import LOCK_NAME, write_atomically
from osotrio.train.config import Plan, TrainConfig, resolve
from osotrio.train.progress import Display
from osotrio.train.runs.folder import RunFolder

MOVABLE = ("device", "threads", "checkpoint_seconds")
"""Settings that may change while a run is under way."""

Files = dict[str, bytes]


def train_slice(plan: Plan, path: Path) -> float:
    """Returns the share of the run that is done. At 1 it is also evaluated."""
    from osotrio.train.runtime import pick_device, seeded  # Only workers need torch.
    from osotrio.train.trainer import Trainer

    if RunFolder(path).config.exists():
        movable = {name: getattr(plan, name) for name in MOVABLE}
        plan, folder = resolve(TrainConfig(resume=path, **movable))
    else:
        folder = RunFolder.new(path, plan.game.name)
    device = pick_device(plan.device)
    with seeded(plan.seed, plan.threads, device):
        trainer = Trainer(plan, folder, device, Display(quiet=True))
        trainer.run(until_checkpoint=True)
    return trainer.share_done


def train_copy(plan: Plan, name: Path, files: Files) -> tuple[float, Files]:
    """The same on a machine without the folder. Returns the files that have changed, too."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        _write(name, files)
        share = train_slice(plan, name)
        now = _read(name, [path for path in name.rglob("*") if path.name != LOCK_NAME])
        return share, {key: content for key, content in now.items() if files.get(key) != content}


def files_to_resume(path: Path) -> Files:
    folder = RunFolder(path)
    return _read(path, [folder.config, folder.checkpoint, folder.metrics])


def take_back(path: Path, files: Files) -> None:
    """In an order that leaves a run to resume, wherever it is cut off."""
    folder = RunFolder(path)
    for stale in folder.events.glob("*.osotrio"):
        stale.unlink()
    places = {folder.config: -1, folder.checkpoint: 1, folder.model: 2, folder.evaluation: 3}
    _write(path, dict(sorted(files.items(), key=lambda file: places.get(path / file[0], 0))))


def _read(folder: Path, paths: list[Path]) -> Files:
    present = filter(Path.is_file, paths)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in present}


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)
