"""What both widgets share: a picture of one position, with advice laid over it."""

import base64
import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import anywidget
import traitlets
from IPython.display import display

from osotrio.agents.play.advice import Advice, Adviser
from osotrio.envs import InputError, State
from osotrio.envs.render.raster import to_png
from osotrio.envs.render.svg import to_svg
from osotrio.util import checked, describe, printable
from osotrio.util.progress import quietly

_FOLDER = Path(__file__).parent
_PATIENCE_SECONDS = 0.7
# Its style hides JupyterLab's "model not found".
_STILL = """<div class="osotrio-still"><img src="data:image/png;base64,PNG" alt="The board">
<p>This is a picture. To play, run this cell and those that it needs.</p><style>
.jp-OutputArea:has(.osotrio-still):not(:has(.osotrio)) .jupyter-widgets { display: none; }
</style></div>"""
_ASKING = {"agent": "Asking the agent", "solver": "Asking the solver"}


def script(name: str) -> str:
    """A widget's module. It is sent to the page as one text, so it can import no other file."""
    return "\n".join((_FOLDER / file).read_text(encoding="utf-8") for file in ("position.js", name))


def explain(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "The kernel was interrupted"
    return str(error) if isinstance(error, InputError) else describe(error)


class PositionWidget(anywidget.AnyWidget):
    _css = (_FOLDER / "style.css").read_text(encoding="utf-8")
    _setup: Any = traitlets.Dict().tag(sync=True)
    _view: Any = traitlets.Dict().tag(sync=True)
    overlay = traitlets.Any("off").tag(sync=True)

    def __init__(self, adviser: Adviser, **traits: Any) -> None:
        self._adviser = adviser
        self._notice = ""
        self._waits = self._serial = 0
        super().__init__(**traits)
        self._refresh()
        self.on_msg(lambda widget, request, buffers: self._answer(request))
        self.observe(lambda change: self._refresh(), "overlay")

    @property
    def state(self) -> State:
        """A copy of the position on show."""
        raise NotImplementedError

    def _describe(self) -> dict[str, Any]:
        """What the page needs beside the picture."""
        raise NotImplementedError

    @traitlets.validate("overlay")
    def _known_overlay(self, proposal: Any) -> Any:
        return checked("overlay", proposal.value, Literal["off", "agent", "solver"])

    def _wants_advice(self) -> bool:
        return bool(self.overlay != "off")

    def _answer(self, request: dict[str, Any]) -> None:
        """A page that has lost touch with the kernel asks for the view."""
        self._refresh()

    def _refresh(self) -> None:
        state, advice = self.state, Advice()
        if self._wants_advice():
            ask = self._adviser.opinion if self.overlay == "agent" else self._adviser.verdict
            try:
                with self._waiting(_ASKING[self.overlay]):
                    advice = ask(state)
            except (Exception, KeyboardInterrupt) as error:  # Jupyter would hide it in a log.
                self.overlay = "off"
                self._notice = f"{explain(error)}. The overlay is off until you choose it again."
        self._view = self._view_with(advice)
        self._notice = ""

    def _view_with(self, advice: Advice) -> dict[str, Any]:
        state = self.state
        self._picture = state.game.render_picture(state)
        self._picture.shapes.extend(advice.shapes(state.game.geometry()))
        self._serial += 1
        return {
            "serial": self._serial,
            "waits": self._waits,
            "svg": to_svg(self._picture, str(state)),
            "advice": [printable(line) for line in advice.lines],
            "badges": [int(action) for action in advice.badges],
            "notice": printable(self._notice),
            "busy": "",
            **self._describe(),
        }

    @contextlib.contextmanager
    def _waiting(self, doing: str) -> Iterator[None]:
        """Tell the page if this takes long. What it sends meanwhile then has too few `waits`."""

        def tell() -> None:
            busy = printable(f"{doing}...")
            self._view = self._view_with(Advice()) | {"busy": busy}
            self._waits += 1

        timer = threading.Timer(_PATIENCE_SECONDS, tell)
        timer.start()
        try:
            with quietly():
                yield
        finally:
            timer.cancel()
            timer.join()

    def _ipython_display_(self) -> None:
        """Then a still picture, which shows only where no kernel has the widget."""
        data, metadata = self._repr_mimebundle_() or ({}, {})
        png = base64.b64encode(to_png(self._picture)).decode()
        display(data, metadata=metadata, raw=True)
        display({"text/html": _STILL.replace("PNG", png), "image/png": png}, raw=True)

    def __repr__(self) -> str:
        return str(self.state)
