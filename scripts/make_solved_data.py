"""Write the opening books and the grading positions that ship in agents/search/exact/data."""

from collections.abc import Iterator

from osotrio.agents.search.exact.data_files import data_path, format_line, position_keys
from osotrio.agents.search.exact.positions import grading_text, hard_text
from osotrio.agents.search.exact.prover import MarginProver, solver_of
from osotrio.agents.search.exact.solver import TwoSidedSolver
from osotrio.envs import Game, State, make_game
from osotrio.envs.core.game import after

TWO_COLORS = "otrio:colors_per_player=2"
BOOKS = (TWO_COLORS, f"{TWO_COLORS},ban_center=true")
HARD = (TWO_COLORS, "oso", "oso:diagonals=true")
POSITIONS = ("otrio", "otrio:num_players=3", "otrio:num_players=4", *HARD)
POSITIONS_EACH = 600
LEAST_PLACED = 3  # Training leaves out what grades, and no agent can do without the first moves.


def write_positions(game: Game) -> None:
    data_path("positions", game).write_text(grading_text(game, POSITIONS_EACH, LEAST_PLACED))


def write_hard_positions(game: Game) -> None:
    data_path("hard", game).write_text(hard_text(game, POSITIONS_EACH))


def write_book(game: Game) -> None:
    solver = TwoSidedSolver(MarginProver(game, table_bytes=2**31), by_margin=False)
    lines = [format_line(state, [solver.value(state)]) for state in openings(game)]
    data_path("book", game).write_text("".join(lines))


def openings(game: Game) -> Iterator[State]:
    """One of each set of mirror images, up to the first that are quick to solve."""
    level = [game.new_state()]
    yield from level
    for _ in range(solver_of(game).quick_from):
        children = [after(state, action) for state in level for action in state.legal_actions()]
        firsts = dict(zip(position_keys(children)[::-1], children[::-1], strict=True))
        level = sorted(firsts.values(), key=lambda state: state.moves or [])
        yield from level


if __name__ == "__main__":
    for spec in POSITIONS:
        print(f"positions for {spec}", flush=True)
        write_positions(make_game(spec))
    for spec in HARD:
        print(f"hard positions for {spec}", flush=True)
        write_hard_positions(make_game(spec))
    for spec in BOOKS:
        print(f"book for {spec}", flush=True)
        write_book(make_game(spec))
