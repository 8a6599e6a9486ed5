"""What a trained agent's training saw, which its results should own up to."""

import contextlib
from pathlib import Path

from osotrio.agents.networks import shipped
from osotrio.agents.players.specs import split_model_spec
from osotrio.envs import Game, InputError
from osotrio.train.runs.folder import RunFolder
from osotrio.train.trainer.config import stored_plan


def training_history(spec: str, game: Game) -> tuple[list[str], str | None]:
    """The agents that it played or imitated, and the model that it began from, where known."""
    if (trained := split_model_spec(spec)) is None:
        return [], None
    path = trained[0]
    if path is None:
        return shipped.agents_used(game), None
    with contextlib.suppress(InputError):  # The model plays without its settings.
        if folder := _run_of(path):
            plan = stored_plan(folder)
            return plan.settings.agents_used, plan.init
    return [], None


def _run_of(path: Path) -> RunFolder | None:
    """The run that a folder is, or whose last or kept model a file is."""
    for folder in map(RunFolder, (path, path.parent, path.parent.parent)):
        is_its = path in (folder.path, folder.model, *folder.kept_by_steps().values())
        if is_its and folder.settings.is_file():
            return folder
    return None
