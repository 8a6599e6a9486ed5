"""Draw the manual's pictures: the games, and charts of its own tables. `make pictures` runs it."""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from osotrio.agents import make_agent
from osotrio.agents.arena.charts import figure_png, tidy
from osotrio.envs.render.raster import to_image
from osotrio.envs.render.shapes import PAPER

DOCS = Path(__file__).parents[1] / "docs"
GAMES = (("otrio:num_players=4", "greedy", 4), ("oso:rows=6,cols=7,diagonals=true", "random", 7))
COLORS = ("#0072b2", "#e69f00", "#555555")


def played(spec: str, player: str, seed: int) -> Image.Image:
    agent = make_agent(player, spec, seed)
    state = agent.game.new_state()
    while not state.is_over and sum(state.scores()) < 5:
        state.apply(agent.act(state))
    return to_image(state.game.render_picture(state))


def draw_games() -> None:
    left, right = (played(*game) for game in GAMES)
    page = Image.new("RGB", (left.width + right.width + 24, right.height), PAPER)
    page.paste(left)
    page.paste(right, (left.width + 16, 0))
    for name, image in {"otrio": left, "oso": right, "games": page}.items():
        image.save(DOCS / "pictures" / f"{name}.png", optimize=True)


def chart(
    name: str, page: str, columns: list[str], axis: str, par: float = 0, number: str = r"[\d.+-]+"
) -> None:
    """A group of bars for each row of the page's table that has these columns, from `par`."""
    text = (DOCS / page).read_text(encoding="utf-8").replace("`", "")
    tables = (re.findall(r"^\| (.*) \|$", each, re.MULTILINE) for each in text.split("\n\n"))
    cells = ([line.split(" | ") for line in lines] for lines in tables if lines)
    heading, _, *rows = next(each for each in cells if {*columns} <= {*each[0]})
    rows = [row for row in rows if row[heading.index(columns[0])].strip()]
    figure = Figure((7.5, 1 + len(rows) * (0.14 + 0.14 * len(columns))), 110, layout="constrained")
    panel, height = figure.add_subplot(), 0.8 / len(columns)
    for place, column in enumerate(columns):
        figures = [re.findall(number, row[heading.index(column)])[0] for row in rows]
        places = np.arange(len(rows)) + (place + 0.5) * height - 0.4
        bars = panel.barh(places, np.array(figures, float) - par, height, par, color=COLORS[place])
        bars.set_label(column)
        panel.bar_label(bars, figures, padding=3, size=8)
    panel.axvline(par, color="#555555", linestyle=":", linewidth=1)
    panel.set_yticks(range(len(rows)), [row[0] for row in rows])
    panel.set(xlabel=axis, ylim=(len(rows) - 0.4, -0.6), xscale="log" if par == 1 else "linear")
    panel.margins(x=0.1)
    panel.xaxis.set_major_formatter("{x:g}")
    if len(columns) > 1:
        figure.legend(loc="outside upper right", ncols=len(columns), frameon=False)
    tidy(panel)
    (DOCS / "pictures" / f"{name}.png").write_bytes(figure_png(figure))


if __name__ == "__main__":
    draw_games()
    hard = ["two colours, hard", "oso, hard", "diagonals, hard"]
    chart("blunders", "results.md", hard, "% of wins and draws thrown away (lower is better)")
    score = "score against the defaults"
    chart("ablation", "learning.md", [score], f"{score} (par is 0.5)", par=0.5)
    chart("speed", "speed.md", ["Otrio", "OSO 8×8"], "times the peer's rate", 1, r"([\d.]+)×")
