"""The render modes that every environment offers."""

import warnings
from typing import Any, Literal, get_args

from osotrio.envs.core.options import checked
from osotrio.envs.core.state import State

RenderMode = Literal["ansi", "human", "rgb_array"]
RENDER_METADATA: dict[str, Any] = {"render_modes": list(get_args(RenderMode)), "render_fps": 2}


def checked_mode(mode: Any) -> RenderMode | None:
    known: RenderMode | None = checked("render_mode", mode, RenderMode | None)
    return known


def render(state: State, mode: str | None) -> Any:
    """`ansi` returns the board as text, `human` prints it, and `rgb_array` returns a picture."""
    if mode == "ansi":
        return str(state)
    if mode == "rgb_array":
        from osotrio.envs.pictures.raster import to_rgb

        return to_rgb(state.game.draw_picture(state))
    if mode == "human":
        print(state, end="\n\n")
    else:
        warnings.warn("render() draws nothing without a render_mode", stacklevel=3)
    return None
