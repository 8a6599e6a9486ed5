"""A reviewed game as an animated GIF."""

import io

from PIL import Image

from osotrio.agents.play.review import Review
from osotrio.envs.render.raster import shortened, to_image
from osotrio.envs.render.shapes import FAINT_INK, INK, Label, Picture
from osotrio.util.progress import progress

_MARGIN = 32
_LINE = 20
_LEAST_WIDTH = 400  # For the longest comment on a move.
_MOVE_MILLISECONDS = 700
_MISTAKE_MILLISECONDS = 1_600
_END_MILLISECONDS = 3_000


def to_gif(review: Review) -> bytes:
    frames = []
    with progress("drawing") as task:
        for number in range(len(review.positions)):
            task.count(number, len(review.positions), "frames")
            image = to_image(_frame(review, number))
            frames.append(image.quantize(64, Image.Quantize.MAXCOVERAGE))
    marks = ["", *(step.mark for step in review.steps)]
    pauses = [_MISTAKE_MILLISECONDS if mark else _MOVE_MILLISECONDS for mark in marks[:-1]]
    file = io.BytesIO()
    frames[0].save(
        file,
        "gif",
        save_all=True,
        append_images=frames[1:],
        duration=[*pauses, _END_MILLISECONDS] if pauses else _END_MILLISECONDS,
        loop=0,
    )
    return file.getvalue()


def _frame(review: Review, number: int) -> Picture:
    width, height, shapes = review.game.render_picture(review.positions[number])
    width = max(width, _LEAST_WIDTH)
    lines = [(review.caption(number), INK), *((line, FAINT_INK) for line in review.seating())]
    for row, (text, color) in enumerate(lines):
        label = Label(_MARGIN, height + row * _LINE, text, 14, color, align="start")
        shapes.append(shortened(label, width - 1.5 * _MARGIN))
    return Picture(width, height + len(lines) * _LINE, shapes)
