"""How a run ends early."""

import shlex
from pathlib import Path


def resume_hint(folder: Path) -> str:
    return f"go on with: osotrio train --resume {shlex.quote(str(folder))}"


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped training, and a checkpoint was written."""

    def __init__(self, folder: Path, signal: int) -> None:
        super().__init__(f"stopped and saved; {resume_hint(folder)}")
        self.folder = folder
        self.signal = signal
