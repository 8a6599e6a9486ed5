"""A sweep as a PNG: learning curves above, and each run's final score below."""

import itertools
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from osotrio import migrations
from osotrio.agents.arena.charts import figure_png, mark_par, tidy
from osotrio.agents.players.baselines import BASELINES
from osotrio.envs.render.shapes import COLORS
from osotrio.train.runs.curve import series
from osotrio.train.runs.folder import RunFolder
from osotrio.train.runs.metrics import read_rows, score_key
from osotrio.train.sweeps.results import Sweep, SweepRow

_MARKERS = "os^Dv"
_CURVE_POINTS = 11
_MOST_INCHES = 200

_Curve = tuple[np.ndarray, np.ndarray]


def plot_sweep(results: Sweep) -> bytes:
    rows = results.rows
    labels = [row.label + (f" ({len(row.failed)} failed)" if row.failed else "") for row in rows]
    curves = [_curves(row) for row in rows]
    has_curves = any(curve is not None for each in curves for curve in each)
    heights = [*([3.0] if has_curves else []), min(0.9 + 0.3 * len(rows), _MOST_INCHES)]
    width = 10 + 0.07 * max(map(len, labels))
    figure = Figure(figsize=(width, sum(heights) + 0.4), dpi=110, layout="constrained")
    panels = figure.subplots(len(heights), 3, squeeze=False, sharey="row", height_ratios=heights)
    many = colormaps["viridis"](np.linspace(0, 0.9, len(rows)))
    colors = COLORS if len(rows) <= len(COLORS) else many
    styles = [{"color": c, "marker": m} for c, m in zip(colors, itertools.cycle(_MARKERS))]
    for column, baseline in enumerate(BASELINES):
        panels[0, column].set_title(f"against {baseline}")
        for place, (row, style) in enumerate(zip(rows, styles, strict=False)):
            if (curve := curves[place][column]) is not None:
                _plot_curve(panels[0, column], *curve, style)
            panels[-1, column].vlines(row.par, place - 0.5, place + 0.5, "#555555", ":", lw=1)
            if baseline not in row.measures:
                continue
            spread, panel = row.measures[baseline], panels[-1, column]
            panel.plot(spread.values, [place] * len(row.seeds), "|", color="#555555", clip_on=False)
            panel.errorbar(spread.mean, place, xerr=spread.deviation, **style)
        for par in {row.par for row in rows} if has_curves else ():
            mark_par(panels[0, column], par)
        panels[-1, column].set(xlim=(-0.03, 1.03), ylim=(len(rows) - 0.5, -0.5))
    panels[-1, 0].set_yticks(range(len(rows)), labels)
    panels[-1, 1].set_xlabel("final score: each seed, and mean ± standard deviation. Par is dotted")
    if has_curves:
        panels[0, 0].set_ylabel("score: mean and range of the seeds")
    if not results.has_scores:  # The lower panels are then only the curves' legend.
        panels[-1, 1].set_xlabel("no final evaluation was played")
        for place, style in enumerate(styles[: len(rows)]):
            panels[-1, 0].plot(-0.03, place, clip_on=False, **style)
        for panel in panels[-1]:
            panel.set_xticks([])
    for panel in panels.flat:
        tidy(panel)
    return figure_png(figure)


def _curves(row: SweepRow) -> list[_Curve | None]:
    """A row's curve against each baseline."""
    logs = [migrations.metrics(read_rows(RunFolder(path).metrics), row.par) for path in row.folders]
    return [_aligned([series(log, score_key(name)) for log in logs]) for name in BASELINES]


def _aligned(runs: list[tuple[list[float], list[float]]]) -> _Curve | None:
    """The seeds' scores at the same moves, as far as all of them got."""
    if not runs or not all(steps for steps, _ in runs):
        return None
    moves = np.linspace(0, min(steps[-1] for steps, _ in runs), _CURVE_POINTS)
    return moves, np.array([np.interp(moves, *run) for run in runs])


def _plot_curve(panel: Axes, moves: np.ndarray, scores: np.ndarray, style: dict[str, Any]) -> None:
    """Plot the seeds' mean and range, with one marker: the points are interpolated."""
    panel.plot(moves, scores.mean(axis=0), markevery=[-1], clip_on=False, **style)
    panel.fill_between(moves, scores.min(0), scores.max(0), color=style["color"], alpha=0.15, lw=0)
    panel.set(ylim=(0, 1), xlabel="moves")
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
