"""What both widgets share: a picture of one position, with advice laid over it."""

import base64
from pathlib import Path
from typing import Any, Literal

import anywidget
import traitlets

from osotrio.agents.play.advice import Advice, Adviser
from osotrio.envs import State
from osotrio.envs.render.raster import to_png
from osotrio.envs.render.svg import to_svg
from osotrio.envs.util import checked, printable

_FOLDER = Path(__file__).parent


def script(name: str) -> str:
    """A widget's module. It is sent to the page as one text, so it can import no other file."""
    return "\n".join((_FOLDER / file).read_text(encoding="utf-8") for file in ("position.js", name))


class PositionWidget(anywidget.AnyWidget):
    _css = (_FOLDER / "style.css").read_text(encoding="utf-8")
    _setup: Any = traitlets.Dict().tag(sync=True)
    _view: Any = traitlets.Dict().tag(sync=True)
    overlay = traitlets.Any("off").tag(sync=True)

    def __init__(self, adviser: Adviser, **traits: Any) -> None:
        self._adviser = adviser
        super().__init__(**traits)
        self._refresh()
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

    def _refresh(self) -> None:
        state, advice = self.state, Advice()
        if self._wants_advice():
            ask = self._adviser.opinion if self.overlay == "agent" else self._adviser.verdict
            advice = ask(state)
        self._picture = state.game.render_picture(state)
        self._picture.shapes.extend(advice.shapes(state.game.geometry()))
        self._view = {
            "svg": to_svg(self._picture, str(state)),
            "advice": [printable(line) for line in advice.lines],
            **self._describe(),
        }

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """With a still picture, for a reader of the saved notebook."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return data | {"image/png": base64.b64encode(to_png(self._picture)).decode()}, metadata

    def __repr__(self) -> str:
        return str(self.state)
