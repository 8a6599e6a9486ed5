"""A tournament as a PNG: the ratings beside the cross-table."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from osotrio.agents.arena.charts import figure_png, short_name, tidy
from osotrio.agents.arena.tournaments.results import PAR, Tournament
from osotrio.envs.render.shapes import COLORS


def plot_tournament(results: Tournament) -> bytes:
    count = len(results.standings)
    figure = Figure(figsize=(7.5 + 0.5 * count, 1.8 + 0.42 * count), dpi=120, layout="constrained")
    figure.suptitle(f"{len(results.records):,} games of {results.settings.game}", fontweight="bold")
    ratings, cross_table = figure.subplots(1, 2, sharey=True, width_ratios=[9, max(count, 4)])
    _plot_cross_table(cross_table, results)
    _plot_ratings(ratings, results)
    return figure_png(figure)


def _plot_ratings(panel: Axes, results: Tournament) -> None:
    values, lows, highs = np.array([standing.rating for standing in results.standings]).T
    places = np.arange(len(values))
    panel.errorbar(values, places, xerr=[values - lows, highs - values], fmt="o", color=COLORS[0])
    labels = [
        f"{short_name(each.agent)}   {place + 1}" for place, each in enumerate(results.standings)
    ]
    for place, each in enumerate(results.standings):
        if each.forfeits:
            note, point = f"{each.forfeits} forfeited", (values[place], place)
            panel.annotate(note, point, (0, 5), textcoords="offset points", ha="center", size=8)
    panel.set_yticks(places, labels, parse_math=False)
    panel.set_xlabel(f"Elo with 95% interval ({short_name(results.anchor)} is 0)", parse_math=False)
    tidy(panel)


def _plot_cross_table(panel: Axes, results: Tournament) -> None:
    standings = results.standings
    scores = np.array(
        [[row.against.get(col.agent, np.nan) for col in standings] for row in standings]
    )
    panel.imshow(scores, cmap="PuOr", vmin=-0.6, vmax=1.6, aspect="auto")
    for (row, col), score in np.ndenumerate(scores):
        if row != col:
            panel.text(col, row, f"{score:.2f}", ha="center", va="center", fontsize=9)
    panel.set_xticks(range(len(standings)), map(str, range(1, len(standings) + 1)))
    panel.set_xlabel(f"score against (par is {PAR:.2f})")
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
