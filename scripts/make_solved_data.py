"""Write the opening books and the grading positions that ship in agents/exact/data."""

from osotrio.agents.search.exact.book import write_book
from osotrio.agents.search.exact.positions import write_positions
from osotrio.agents.search.exact.prover import Prover
from osotrio.agents.search.exact.solver import Solver
from osotrio.envs import make_game

TWO_COLORS = "otrio:colors_per_player=2"
BOOKS = (TWO_COLORS, f"{TWO_COLORS},ban_center=true")
POSITIONS = ("otrio", TWO_COLORS, "oso", "oso:diagonals=true")

if __name__ == "__main__":
    for spec in POSITIONS:
        print(f"positions for {spec}", flush=True)
        write_positions(make_game(spec))
    for spec in BOOKS:
        print(f"book for {spec}", flush=True)
        write_book(Solver(Prover(make_game(spec), table_bytes=2**31), by_margin=False))
