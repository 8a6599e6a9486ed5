"""A picture as SVG, with no styles, scripts or ids that could clash with the page around it."""

import html
import math
from collections.abc import Iterable

from osotrio.envs.render.shapes import PAPER, Box, Label, Loop, Picture, Ring, Shape
from osotrio.util import printable


def to_svg(picture: Picture, title: str) -> str:
    """An SVG document. `title` is what a screen reader says."""
    width, height, shapes = picture
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="{_text(title)}" '
        'font-family="Helvetica, Arial, sans-serif">'
        f"{elements([Box(0, 0, width, height, PAPER, corner=8), *shapes])}</svg>"
    )


def elements(shapes: Iterable[Shape]) -> str:
    return "".join(map(_element, shapes))


def _element(shape: Shape) -> str:
    match shape:
        case Box(x, y, width, height, fill, corner):
            return (
                f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" '
                f'rx="{corner:g}" fill="{fill}"/>'
            )
        case Ring(x, y, radius, stroke, color):
            return f'<circle cx="{x:g}" cy="{y:g}" r="{radius:g}" {_pen(stroke, color)}/>'
        case Loop((x, y), (end_x, end_y), radius, stroke, color):
            length = math.hypot(end_x - x, end_y - y) + 2 * radius
            turn = math.degrees(math.atan2(end_y - y, end_x - x))
            return (
                f'<rect x="{x - radius:g}" y="{y - radius:g}" width="{length:g}" '
                f'height="{2 * radius:g}" rx="{radius:g}" '
                f'transform="rotate({turn:g} {x:g} {y:g})" {_pen(stroke, color)}/>'
            )
        case Label(x, y, text, size, color, align):
            return (
                f'<text x="{x:g}" y="{y:g}" dy="0.35em" font-size="{size:g}" fill="{color}" '
                f'text-anchor="{align}">{_text(text)}</text>'
            )


def _pen(stroke: float, color: str) -> str:
    return f'fill="none" stroke="{color}" stroke-width="{stroke:g}"'


def _text(text: str) -> str:
    return html.escape(printable(text))
