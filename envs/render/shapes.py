"""What a picture is made of. Lengths are in pixels, from the top left."""

from typing import Literal, NamedTuple, Protocol

from osotrio.util import Array

PAPER = "#fbfaf7"  # A picture brings its own background, so it reads on light and dark pages.
INK = "#22252a"
FAINT_INK = "#666b73"
RULE = "#d8d5cd"
HIGHLIGHT = "#fbeeb8"
# Blue, vermilion, teal and plum. A test keeps them apart in each kind of colour blindness.
COLORS = ("#0072b2", "#d55e00", "#44aa99", "#661155")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    corner: float = 0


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


class Renderable(Protocol):
    """A position. `str` gives it as text."""

    def to_svg(self) -> str: ...

    def to_rgb(self) -> Array: ...

    def _repr_png_(self) -> bytes: ...


class Piece(NamedTuple):
    """One kind of thing to put in a cell. Its shapes lie around a cell's middle, at (0, 0)."""

    letter: str
    target: Shape
    """Where a click chooses it."""
    preview: Shape
    badge: Box
    """Where a note on the move fits."""


class Geometry(NamedTuple):
    """Where a picture has its cells. Action `piece * cells + cell` puts a piece in one."""

    margin: float
    size: float
    rows: int
    cols: int
    pieces: list[Piece]
    target_name: str
    """What to click on, in words."""

    def middle(self, cell: int) -> tuple[float, float]:
        row, col = divmod(cell, self.cols)
        return self.margin + (col + 0.5) * self.size, self.margin + (row + 0.5) * self.size
