"""A payoff tensor as a PNG, with a heat map for each seat."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from osotrio.agents.arena.charts import figure_png, short_name
from osotrio.util import Array

_MOST_LABELS = 32  # Columns that have room for their figures.
_DARK = 0.6  # Of the scale. Beyond it a figure is white.


def plot_payoffs(returns: Array, names: Sequence[str], title: str) -> bytes:
    """A row is the agent in the seat, and a column those in the others, by their numbers."""
    count, seats = len(names), returns.shape[-1]
    others = ["\n".join(map(str, each)) for each in np.ndindex((count,) * (seats - 1))]
    size = (
        5 + 0.45 * min(len(others), _MOST_LABELS),
        0.5 + seats * (0.3 * count + 0.2 * seats + 0.4),
    )
    figure = Figure(figsize=size, dpi=120, layout="constrained")
    figure.suptitle(title, fontweight="bold")
    panels, scale = figure.subplots(seats, squeeze=False)[:, 0], max(np.abs(returns).max(), 1)
    labels = [f"{short_name(name)}   {number}" for number, name in enumerate(names)]
    ticks = range(0, len(others), -(-len(others) // _MOST_LABELS))
    for seat, panel in enumerate(panels):
        cells = np.moveaxis(returns[..., seat], seat, 0).reshape(count, -1)
        image = panel.imshow(cells, cmap="PuOr", vmin=-scale, vmax=scale, aspect="auto")
        for (row, col), value in np.ndenumerate(cells) if len(others) <= _MOST_LABELS else ():
            color = "white" if abs(value) > _DARK * scale else "black"
            panel.text(col, row, f"{value:+z.2f}", ha="center", va="center", size=8, color=color)
        panel.set_yticks(range(count), labels, parse_math=False)
        panel.set_xticks(ticks, [others[tick] for tick in ticks], size=8)
        panel.set_title(f"The return in seat {seat}", loc="left", size=10)
        rest = "\n".join(f"agent in seat {other}" for other in range(seats) if other != seat)
        panel.annotate(
            rest,
            (0, 0),
            (-10, -3.5),
            "axes fraction",
            "offset points",
            ha="right",
            va="top",
            size=8,
        )
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    figure.colorbar(image, ax=panels, label="mean return", aspect=40)
    return figure_png(figure)
