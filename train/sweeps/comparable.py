"""Whether the runs in a sweep's folder are those that it stands for now."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from osotrio.envs import InputError
from osotrio.train.runs.folder import RunFolder
from osotrio.train.sweeps.grid import Trial
from osotrio.train.trainer.config import BUDGET, in_words, read_settings
from osotrio.train.trainer.plan import require_same_settings
from osotrio.train.trainer.sources import load_sources


def require_unaltered(trials: Sequence[Trial], root: Path) -> None:
    """Refuse a run that was replaced or trained on by hand: its row would average unlike things."""
    for trial in trials:
        if (folder := RunFolder(root / trial.folder)).settings.exists():
            stored = read_settings(folder.settings).values
            try:
                require_same_settings(stored, trial.plan)
                for name in BUDGET:
                    had, wanted = stored.get(name), getattr(trial.plan, name)
                    if had != wanted:
                        raise InputError(f"this run has {name} {in_words(had)}, not {wanted}")
            except InputError as error:
                cause = str(error).partition(": ")[0]
                raise InputError(
                    f"{folder.path} is no longer one of the sweep's runs, since {cause}: "
                    "move it elsewhere, and it is trained again"
                ) from None


def fingerprinter(
    trials: Sequence[Trial], root: Path, is_resumed: bool
) -> Callable[[], dict[str, str]]:
    """What gives the fingerprints of each setting's network, first weights and opponents.

    Resuming alone needs only what the unfinished runs have loaded. Once runs are asked for by
    their settings, or added, every name must still mean what it meant.
    """
    begun = [trial for trial in trials if (root / trial.folder).exists()]
    is_asked = not is_resumed or len(begun) < len(trials)
    for trial in {each.folder.parent: each for each in begun}.values() if is_asked else ():
        with contextlib.suppress(InputError):  # A finished run's sources may be gone.
            trials = [*trials, trial._replace(sources=load_sources(trial.plan, None))]

    def fingerprints() -> dict[str, str]:
        found: dict[str, str] = {}
        for trial in trials:
            place = f" of {trial.folder.parent.as_posix()}" if trial.setting else ""
            for source, digest in trial.sources.fingerprints().items() if trial.sources else ():
                if found.setdefault(source + place, digest) != digest:
                    raise InputError(
                        f"{source}{place} has changed since some of the runs in {root} began: "
                        "give the same as then, or choose another folder"
                    )
        return found

    return fingerprints
