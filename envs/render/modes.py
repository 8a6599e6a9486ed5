"""The render modes that every environment offers."""

import warnings
from typing import Any, Literal, get_args

from osotrio.envs.render.screen import Screen
from osotrio.envs.render.shapes import Renderable
from osotrio.util import checked

RenderMode = Literal["ansi", "human", "rgb_array", "svg"]
RENDER_METADATA: dict[str, Any] = {"render_modes": list(get_args(RenderMode)), "render_fps": 2}


def checked_mode(mode: Any) -> RenderMode | None:
    known: RenderMode | None = checked("render_mode", mode, RenderMode | None)
    return known


def render(state: Renderable, mode: str | None, screen: Screen | None = None) -> Any:
    """Render a position. Without a screen, as among many games, `human` mode prints it."""
    if mode == "ansi":
        return str(state)
    if mode == "rgb_array":
        return state.to_rgb()
    if mode == "svg":
        return state.to_svg()
    if mode != "human":
        warnings.warn("render() shows nothing without a render_mode", stacklevel=3)
    elif screen is None:
        print(state, end="\n\n")
    else:
        screen.show(state)
    return None
