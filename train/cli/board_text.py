"""A position for a terminal, with what `str(state)` leaves out."""

from rich.text import Text

from osotrio.envs import State
from osotrio.envs.core.coordinates import format_cell

_SEAT_STYLES = ("bold blue", "bold red", "bold cyan", "bold green")
_SHARED_STYLE = "bold magenta"


def marked_board(state: State, before: State | None = None) -> Text:
    """The board with each player's words in their colour, and listed below it.

    The places that were filled since `before` stand out.
    """
    game, old, text = state.game, str(before or state), Text(str(state))
    for index, (was, now) in enumerate(zip(old, text.plain, strict=False)):
        if was == "." != now:
            text.stylize("bold reverse", index, index + 1)
    lines, places, cols = game.scored_lines(state), game.text_places(), game.observation_shape[1]
    styles: dict[int, str] = {}
    for seat in (*range(game.num_players), None):
        own = [cells for cells, scorer in lines if scorer == seat]
        style = "bold" if seat is None else _SEAT_STYLES[seat]
        for cell in {cell for cells in own for cell in cells}:
            styles[cell] = _SHARED_STYLE if cell in styles else style
        if own:
            ends = (f"{format_cell(each[0], cols)}-{format_cell(each[-1], cols)}" for each in own)
            owner = "earlier" if seat is None else f"player_{seat}'s"
            text.append(f"\n{owner} words: {', '.join(ends)}", style)
    for cell, style in styles.items():
        text.stylize(style, places[cell], places[cell] + 1)
    return text
