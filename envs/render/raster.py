"""A picture as pixels, without a display."""

import functools
import io
import math
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from osotrio.envs.render.shapes import PAPER, Box, Label, Loop, Picture, Ring, Shape

_OVERSAMPLING = 3  # Pillow draws hard edges, so we draw large and shrink.
_ANCHORS = {"start": "lm", "middle": "mm", "end": "rm"}
_ARC_POINTS = 24


def to_image(picture: Picture) -> Image.Image:
    image = Image.new("RGB", (picture.width * _OVERSAMPLING, picture.height * _OVERSAMPLING), PAPER)
    pen = ImageDraw.Draw(image)
    for shape in picture.shapes:
        _paint(pen, shape)
    return image.reduce(_OVERSAMPLING)


def to_png(picture: Picture) -> bytes:
    file = io.BytesIO()
    to_image(picture).save(file, "png")
    return file.getvalue()


def shortened(label: Label, width: float) -> Label:
    """The label, with its end cut off if it would be wider."""
    text, font = label.text[: int(width)], _font(label.size, label.text.isascii())
    while font.getlength(text) > width * _OVERSAMPLING:
        text = f"{text[:-4]}..."
    return label._replace(text=text)


def _paint(pen: ImageDraw.ImageDraw, shape: Shape) -> None:
    match shape:
        case Box(x, y, width, height, fill, corner):
            bounds = _scaled(x, y, x + width, y + height)
            pen.rounded_rectangle(bounds, round(corner * _OVERSAMPLING), fill)
        case Ring(x, y, radius, stroke, color):
            outer = radius + stroke / 2
            bounds = _scaled(x - outer, y - outer, x + outer, y + outer)
            pen.ellipse(bounds, outline=color, width=round(stroke * _OVERSAMPLING))
        case Loop(_, _, _, stroke, color):
            points = _outline(shape)
            pen.line(points + points[:4], color, round(stroke * _OVERSAMPLING), joint="curve")
        case Label(x, y, text, size, color, align):
            place = (x * _OVERSAMPLING, y * _OVERSAMPLING)
            pen.text(place, text, color, _font(size, text.isascii()), _ANCHORS[align])


def _outline(loop: Loop) -> list[float]:
    heading = math.atan2(loop.end[1] - loop.start[1], loop.end[0] - loop.start[0])
    points: list[float] = []
    for (x, y), facing in ((loop.end, heading), (loop.start, heading + math.pi)):
        for angle in np.linspace(facing - math.pi / 2, facing + math.pi / 2, _ARC_POINTS):
            points += _scaled(x + loop.radius * math.cos(angle), y + loop.radius * math.sin(angle))
    return points


def _scaled(*lengths: float) -> list[float]:
    return [length * _OVERSAMPLING for length in lengths]


@functools.cache
def _font(size: float, is_ascii: bool) -> Any:
    if is_ascii:
        return ImageFont.load_default(size * _OVERSAMPLING)
    from matplotlib.font_manager import findfont  # Pillow's own font has no accented letters.

    return ImageFont.truetype(str(findfont("DejaVu Sans")), size * _OVERSAMPLING)
