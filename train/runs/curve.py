"""The learning-curve picture."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from osotrio.agents.arena.charts import figure_png, mark_par, tidy
from osotrio.agents.players.baselines import BASELINES
from osotrio.train.runs.metrics import PAR, Row, score_key

# Okabe and Ito's palette, with a marker each, so that the lines differ for colour-blind readers.
_STYLES = (("#009E73", "o"), ("#E69F00", "s"), ("#0072B2", "^"))


def plot_curve(rows: Sequence[Row], title: str, dpi: int = 120) -> bytes:
    """A PNG of the scores against the baselines, beside the policy's entropy and the value loss."""
    figure = Figure(figsize=(10, 4.5), dpi=dpi, layout="constrained")
    figure.suptitle(title, fontweight="bold")
    panels = figure.subplot_mosaic(
        [["score", "entropy"], ["score", "value_loss"]], width_ratios=[3, 2], sharex=True
    )
    for baseline, (color, marker) in zip(BASELINES, _STYLES, strict=True):
        points = series(rows, score_key(baseline))
        panels["score"].plot(*points, color=color, marker=marker, label=baseline, clip_on=False)
    panels["score"].set(ylim=(0, 1), ylabel="score over all seats: the share of the wins")
    for par in {row[PAR] for row in rows if PAR in row}:
        mark_par(panels["score"], par)
    panels["score"].legend(title="against", frameon=False)
    for name, label in (("entropy", "policy entropy"), ("value_loss", "value loss")):
        panels[name].plot(*series(rows, name), color="#555555", linewidth=1)
        panels[name].set(ylabel=label, ylim=(0, None))
    for name, panel in panels.items():
        panel.locator_params(axis="x", nbins=5)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.set_xlabel("" if name == "entropy" else "moves")
        tidy(panel)
    return figure_png(figure)


def series(rows: Sequence[Row], name: str) -> tuple[list[float], list[float]]:
    present = [row for row in rows if name in row]
    return [row["steps"] for row in present], [row[name] for row in present]
