"""A learning curve that a notebook redraws during training."""

import math
import time
from collections.abc import Sequence

from osotrio.util.notebook import NotebookOutput, in_notebook

_SECONDS_BETWEEN_PLOTS = 4.0  # Plotting takes its time from the run's budget.


class LiveCurve:
    """An `on_progress` for `fit` that plots the curve. Outside a notebook it does nothing."""

    def __init__(self) -> None:
        self._output = NotebookOutput()
        self._plotted_at = -math.inf

    def __call__(self, done: float, rows: Sequence[dict[str, float]]) -> None:
        is_due = done == 1 or time.monotonic() - self._plotted_at > _SECONDS_BETWEEN_PLOTS
        if is_due and in_notebook():
            from IPython.display import Image

            from osotrio.train.runs.curve import plot_curve

            picture = plot_curve(rows, f"{done:.0%} of the run", dpi=80)
            self._output.show(Image(picture, alt="The learning curve"))
            self._plotted_at = time.monotonic()
