"""Where a run's files go, and who may write there."""

import contextlib
from pathlib import Path

from osotrio.agents.networks.architecture import MODEL_NAME
from osotrio.envs import InputError
from osotrio.util.folders import DEFAULT_PARENT, Entry, WorkFolder, create_numbered

_EVENT_FILES = "events.out.tfevents.*.osotrio"


class RunFolder(WorkFolder):
    kind = "run"
    settings = Entry("config.toml")
    checkpoint = Entry("checkpoint.safetensors")
    model = Entry(MODEL_NAME)
    metrics = Entry("metrics.jsonl")
    events = Entry("tensorboard")
    evaluation = Entry("evaluation.json")
    curve = Entry("learning_curve.png")
    is_new = _is_numbered = False

    @classmethod
    def new(cls, out: Path | None, game_name: str) -> "RunFolder":
        """The folder for a new run. Nothing is created until it is claimed."""
        folder = cls(out or DEFAULT_PARENT / game_name)
        folder.is_new, folder._is_numbered = True, out is None
        if out is not None:
            folder.require_usable()
        return folder

    @classmethod
    def existing(cls, path: Path) -> "RunFolder":
        folder = cls(path)
        if not folder.settings.is_file():
            raise InputError(
                f"there is no run to resume in {path}: give a folder with a {folder.settings.name}"
            )
        if folder.model.exists() and not folder.checkpoint.exists():
            raise InputError(f"{path} has a model but no checkpoint, so it cannot be resumed")
        return folder

    def kept_model(self, steps: int) -> Path:
        return self.path / "checkpoints" / f"{steps}.safetensors"

    def opponent(self, place: int) -> Path:
        """The run's own copy of an opponent's model, so that it resumes against the same."""
        return self.path / "opponents" / f"{place}.safetensors"

    def kept_by_steps(self) -> dict[int, Path]:
        paths = self.kept_model(0).parent.glob("*.safetensors")
        return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))

    def event_file(self, number: int) -> Path:
        """A file of events. Each resume adds one, since TensorBoard may be reading the others."""
        return self.events / _EVENT_FILES.replace("*", str(number))

    def events_by_number(self) -> dict[int, Path]:
        named = ((path.name.split(".")[-2], path) for path in self.events.glob(_EVENT_FILES))
        return dict(sorted((int(digits), path) for digits, path in named if digits.isdecimal()))

    def claimed(self) -> contextlib.AbstractContextManager[None]:  # type: ignore[override]
        if self._is_numbered:
            self.path = create_numbered(self.path.name)
        return super().claimed()

    def require_usable(self) -> None:
        if self.is_new and self.settings.exists():
            raise InputError(
                f"{self.path} already holds a run: go on with --resume, or choose another --out"
            )
        super().require_usable()
