"""Where a run's files go, and who may write there."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from osotrio.agents.neural.architecture import MODEL_NAME
from osotrio.envs import InputError
from osotrio.envs.core.files import create_numbered, is_unused, locked

DEFAULT_PARENT = Path("runs")

_EVENT_FILES = "events.out.tfevents.*.osotrio"


class RunFolder:
    def __init__(self, path: Path, is_new: bool = False, numbered: bool = False) -> None:
        self.path = path
        self.is_new = is_new
        self._numbered = numbered

    @classmethod
    def new(cls, out: Path | None, game_name: str) -> "RunFolder":
        """Nothing is created until the folder is claimed."""
        if out is None:
            return cls(DEFAULT_PARENT / game_name, is_new=True, numbered=True)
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

    def kept_model(self, steps: int) -> Path:
        return self.path / "checkpoints" / f"{steps}.safetensors"

    def kept_by_steps(self) -> dict[int, Path]:
        paths = self.kept_model(0).parent.glob("*.safetensors")
        return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))

    def event_file(self, number: int) -> Path:
        """Each resume adds one and changes none, since TensorBoard may be reading."""
        return self.events / _EVENT_FILES.replace("*", str(number))

    def events_by_number(self) -> dict[int, Path]:
        named = ((path.name.split(".")[-2], path) for path in self.events.glob(_EVENT_FILES))
        return dict(sorted((int(digits), path) for digits, path in named if digits.isdecimal()))

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        if self._numbered:
            self.path = create_numbered(self.path)
        with locked(self.path, "training"):
            if self.is_new:
                self._require_empty()
            yield

    def _require_empty(self) -> None:
        if self.config.exists():
            raise InputError(
                f"{self.path} already holds a run: go on with --resume, or choose another --out"
            )
        if not is_unused(self.path, self.config):
            raise InputError(f"{self.path} is not an empty folder: choose another --out")
