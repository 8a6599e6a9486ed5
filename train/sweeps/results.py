"""A sweep's results: for each setting, the mean and the spread over its seeds."""

import csv
import dataclasses
import io
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Group
from rich.text import Text

from osotrio import migrations
from osotrio.agents.arena.scoring import SCORE_IN_WORDS, par_of
from osotrio.agents.arena.tables import Tabular, csv_text, plain_table
from osotrio.agents.players.baselines import BASELINES
from osotrio.train.runs.folder import RunFolder
from osotrio.train.runs.metrics import read_rows
from osotrio.train.sweeps.grid import Trial
from osotrio.train.trainer.config import as_stored, in_words
from osotrio.util import InputError, printable
from osotrio.util.files import read_versioned_json

BLUNDERS = "blunder_rate"
SOLVER_SHARE = "solver_share"
CPU_MINUTES = "cpu_minutes"


@dataclasses.dataclass(frozen=True)
class Spread:
    """A measure over several seeds."""

    mean: float
    """Over the seeds."""
    deviation: float | None
    """The sample's standard deviation, which one seed does not have."""
    values: tuple[float, ...]
    """By seed."""

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        deviation = statistics.stdev(values) if len(values) > 1 else None
        return cls(statistics.fmean(values), deviation, tuple(values))


@dataclasses.dataclass(frozen=True)
class SweepRow:
    """The runs of one combination of settings, which differ in their seeds."""

    setting: dict[str, Any]
    """Its value of each setting in the grid."""
    seeds: tuple[int, ...]
    """Those whose runs finished."""
    folders: tuple[Path, ...]
    """Those runs' folders."""
    measures: dict[str, Spread]
    """The score against each baseline, `blunder_rate` where runs are graded, and `solver_share`
    where the solver taught them."""
    failed: dict[int, str] = dataclasses.field(default_factory=dict)
    """Why a run did not finish, by its seed. Such runs are in none of the other fields."""
    cpu_minutes: Spread | None = None
    """Of training, without the evaluations."""
    used_in_training: tuple[str, ...] = ()
    """The baselines that its runs trained against."""
    par: float = 1 / 2
    """The score of an even match in its game."""

    @property
    def label(self) -> str:
        setting = " ".join(f"{name}={in_words(value)}" for name, value in self.setting.items())
        return printable(setting) or "all runs"


@dataclasses.dataclass(frozen=True, repr=False)
class Sweep(Tabular):
    """A sweep's results, with a row for each combination of settings."""

    folder: Path
    """The sweep's folder."""
    rows: tuple[SweepRow, ...]
    """In the order of the grid."""

    def to_dict(self) -> dict[str, Any]:
        rows = [
            dataclasses.asdict(row)
            | {"folders": [path.relative_to(self.folder).as_posix() for path in row.folders]}
            | {"failed": {str(seed): reason for seed, reason in row.failed.items()}}
            for row in self.rows
        ]
        return {"format_version": migrations.SWEEP, "rows": rows}

    def as_csv(self) -> str:
        """A row for each run: its setting, seed and results, then those over all the seeds."""
        page, measures = io.StringIO(), [*self._measures, CPU_MINUTES]
        spreads = [f"{name} {part}" for name in measures for part in ("mean", "deviation")]
        own = ["seed", *measures, "folder", "error"]
        writer = csv.DictWriter(page, [*self._varied, *own, "par", "seeds", "failed", *spreads])
        writer.writeheader()
        for row in self.rows:
            shared: dict[str, object] = {
                name: csv_text(in_words(v)) if isinstance(v, str | tuple) else v
                for name, v in row.setting.items()
            }
            shared |= {"seeds": len(row.seeds), "failed": len(row.failed), "par": row.par}
            measured = row.measures | ({CPU_MINUTES: row.cpu_minutes} if row.cpu_minutes else {})
            for name, spread in measured.items():
                shared |= {f"{name} mean": spread.mean, f"{name} deviation": spread.deviation}
            for place, seed in enumerate(row.seeds):
                values = {name: spread.values[place] for name, spread in measured.items()}
                folder = csv_text(row.folders[place].relative_to(self.folder).as_posix())
                writer.writerow(shared | {"seed": seed, "folder": folder} | values)
            for seed, reason in row.failed.items():
                writer.writerow(shared | {"seed": seed, "error": csv_text(reason)})
        return page.getvalue()

    def as_table(self) -> Group:
        table = plain_table()
        for name in self._varied:
            table.add_column(name, no_wrap=True)
        for name in ("seeds", "par", *self._measures):
            title = {BLUNDERS: "blunders %", SOLVER_SHARE: "from the solver %"}.get(name, name)
            table.add_column(title, justify="right", min_width=14 if name in self._measures else 4)
        table.add_column("CPU minutes", justify="right")
        for row in self.rows:
            table.add_row(
                *(Text(printable(in_words(row.setting.get(name, "")))) for name in self._varied),
                str(len(row.seeds)),
                f"{row.par:.2f}",
                *(_cell(name, row.measures.get(name), row) for name in self._measures),
                _cell(CPU_MINUTES, row.cpu_minutes, row),
            )
        has_spread = any(len(row.seeds) > 1 for row in self.rows)
        spread = ": the mean ± the standard deviation over seeds" if has_spread else ""
        legend = f"Scores against each baseline{spread}."
        if any(row.used_in_training for row in self.rows):
            legend += " * marks a baseline that training used."
        failures = (
            Text(printable(f"Failed, and left out: {row.label}, seed {seed}: {reason}"))
            for row in self.rows
            for seed, reason in row.failed.items()
        )
        notes = (legend, SCORE_IN_WORDS) if self.has_scores else ()
        return Group(table, *failures, *(Text(note, "dim") for note in notes))

    @property
    def has_scores(self) -> bool:
        """False if its runs had no final evaluation."""
        return BASELINES[0] in self._measures

    @property
    def _varied(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.setting))

    @property
    def _measures(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.measures))


def summarize(trials: Sequence[Trial], failures: Mapping[int, str], root: Path) -> Sweep:
    """The results of finished trials. `failures` are by a trial's place in `trials`."""
    groups: dict[Path, list[int]] = {}
    for number, trial in enumerate(trials):
        groups.setdefault(trial.folder.parent, []).append(number)
    rows = []
    for numbers in groups.values():
        finished = [trials[number] for number in numbers if number not in failures]
        failed = {trials[each].plan.seed: failures[each] for each in numbers if each in failures}
        folders = tuple(root / trial.folder for trial in finished)
        measured = [_measured(RunFolder(folder).evaluation) for folder in folders]
        runs = [scores for scores, _ in measured]
        shared = [name for name in next(iter(runs), {}) if all(name in run for run in runs)]
        measures = {name: Spread.of([run[name] for run in runs]) for name in shared}
        seeds = tuple(trial.plan.seed for trial in finished)
        setting, plan, _ = trials[numbers[0]]
        names = {name: as_stored(value) for name, value in setting.items()}
        met = set(plan.agents_used).union(*(used for _, used in measured))
        cost, used = _cpu_minutes(folders), tuple(name for name in BASELINES if name in met)
        rows.append(
            SweepRow(names, seeds, folders, measures, failed, cost, used, par_of(plan.game))
        )
    return Sweep(root, tuple(rows))


def _cpu_minutes(folders: Sequence[Path]) -> Spread | None:
    """None if any of the runs kept no such count."""
    last_rows = [read_rows(RunFolder(folder).metrics)[-1:] for folder in folders]
    seconds = [row["cpu_seconds"] for rows in last_rows for row in rows if "cpu_seconds" in row]
    return Spread.of([each / 60 for each in seconds]) if 0 < len(folders) == len(seconds) else None


def _measured(path: Path) -> tuple[dict[str, float], list[str]]:
    """A run's measures, and the baselines that its training used."""
    try:
        content = migrations.evaluation(
            read_versioned_json(path, "evaluation", migrations.EVALUATION)
        )
        results = {result["opponent"]: result for result in content["results"]}
        played = BASELINES if results else ()
        scores = {name: float(results[name]["total"]["score"]["value"]) for name in played}
        if "grades" in content:
            scores[BLUNDERS] = float(content["grades"][0]["total"][BLUNDERS]["value"])
        if content.get(SOLVER_SHARE):
            scores[SOLVER_SHARE] = float(content[SOLVER_SHARE])
        return scores, list(content.get("used_in_training", []))
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        raise InputError(f"{path} is damaged: delete it, and its run is evaluated again") from None


def _cell(name: str, spread: Spread | None, row: SweepRow) -> Text:
    if spread is None:
        return Text()
    scale, digits = {BLUNDERS: (100, 1), SOLVER_SHARE: (100, 1), CPU_MINUTES: (1, 2)}.get(
        name, (1, 3)
    )
    margin = "" if spread.deviation is None else f" ± {scale * spread.deviation:.{digits}f}"
    mark = "*" if name in row.used_in_training else ""
    return Text.assemble(f"{mark}{scale * spread.mean:.{digits}f}", (margin, "dim"))
