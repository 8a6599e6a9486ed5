"""Where a run's files go, who may write there, and how a file is replaced without risk."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from osotrio.agents.neural.architecture import MODEL_NAME
from osotrio.envs import InputError

_DEFAULT_PARENT = Path("runs")
_LOCK_NAME = ".lock"


class RunFolder:
    def __init__(self, path: Path, is_new: bool, numbered: bool = False) -> None:
        self.path = path
        self.is_new = is_new
        self._numbered = numbered

    @classmethod
    def new(cls, out: Path | None, game_name: str) -> "RunFolder":
        """Nothing is created until the folder is claimed."""
        if out is None:
            return cls(_DEFAULT_PARENT / game_name, is_new=True, numbered=True)
        folder = cls(out.expanduser(), is_new=True)
        folder._require_empty()
        return folder

    @classmethod
    def existing(cls, path: Path) -> "RunFolder":
        folder = cls(path.expanduser(), is_new=False)
        if not folder.config.is_file():
            raise InputError(
                f"there is no run to resume in {path}: give a folder with a {folder.config.name}"
            )
        if folder.model.exists() and not folder.checkpoint.exists():
            raise InputError(f"{path} has a model but no checkpoint, so it cannot be resumed")
        return folder

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def model(self) -> Path:
        return self.path / MODEL_NAME

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def events(self) -> Path:
        return self.path / "tensorboard"

    @property
    def evaluation(self) -> Path:
        return self.path / "evaluation.json"

    @property
    def curve(self) -> Path:
        return self.path / "learning_curve.png"

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Create the folder if need be, and keep other trainers out. A dead one holds no lock."""
        if self._numbered:
            self.path = _create_numbered(self.path)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK_NAME).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another process is training in {self.path}") from None
        with lock:
            if self.is_new:
                self._require_empty()
            yield

    def _require_empty(self) -> None:
        if self.config.exists():
            raise InputError(
                f"{self.path} already holds a run: go on with --resume, or choose another --out"
            )
        leftovers = {_LOCK_NAME, _temporary(self.config).name}
        if self.path.exists() and (
            not self.path.is_dir() or {entry.name for entry in self.path.iterdir()} - leftovers
        ):
            raise InputError(f"{self.path} is not an empty folder: choose another --out")


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    temporary = _temporary(path)
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def _temporary(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def _create_numbered(stem: Path) -> Path:
    """Creating a folder is atomic, so runs that start together get different numbers."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(1)
    while True:
        path = stem.with_name(f"{stem.name}-{next(numbers)}")
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            return path
