"""What the Matplotlib charts of tournaments, runs and sweeps share."""

import io
import warnings

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from osotrio.util import printable

_LONGEST_NAME = 44


def tidy(panel: Axes) -> None:
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)


def mark_par(panel: Axes, par: float) -> None:
    """Draw the score of an even match across a panel."""
    panel.axhline(par, color="#555555", linestyle=":", linewidth=1)
    label, place = f"par, {par:.2f}", panel.get_yaxis_transform()
    panel.text(0.99, par - 0.015, label, transform=place, ha="right", va="top", size=8)


def short_name(name: str) -> str:
    """The end of a long name, since that is where paths differ."""
    name = printable(name)
    return name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"


def figure_png(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A box shows in its place.
        figure.savefig(file, format="png")
    return file.getvalue()
