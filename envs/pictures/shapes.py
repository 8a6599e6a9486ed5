"""What a picture is made of. Lengths are in pixels, from the top left."""

from typing import Literal, NamedTuple

PAPER = "#fbfaf7"  # A picture brings its own background, so it reads on light and dark pages.
INK = "#22252a"
FAINT_INK = "#666b73"
RULE = "#d8d5cd"
HIGHLIGHT = "#fbeeb8"
# Okabe and Ito's blue, vermilion, green and purple, which colour-blind readers can tell apart.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str


class Ring(NamedTuple):
    x: float
    y: float
    radius: float
    stroke: float
    color: str


class Loop(NamedTuple):
    """The outline of a rounded bar between two points."""

    start: tuple[float, float]
    end: tuple[float, float]
    radius: float
    stroke: float
    color: str


class Label(NamedTuple):
    """`y` is the middle of the text."""

    x: float
    y: float
    text: str
    size: float
    color: str = INK
    align: Literal["start", "middle", "end"] = "middle"


Shape = Box | Ring | Loop | Label


class Picture(NamedTuple):
    width: int
    height: int
    shapes: list[Shape]
    """From back to front."""
