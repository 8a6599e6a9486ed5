"""Draw docs/games.png: a won game of Otrio beside a game of OSO, both played by greedy."""

from pathlib import Path

from PIL import Image

from osotrio.agents import make_agent
from osotrio.envs.pictures.raster import to_image
from osotrio.envs.pictures.shapes import PAPER

GAMES = (("otrio:num_players=4", 5), ("oso:rows=6,cols=7,diagonals=true", 1))


def played(spec: str, seed: int) -> Image.Image:
    agent = make_agent("greedy", spec, seed)
    state = agent.game.new_state()
    while not state.is_over and sum(state.scores()) < 6:
        state.apply(agent.act(state))
    return to_image(state.game.draw_picture(state))


if __name__ == "__main__":
    left, right = (played(*game) for game in GAMES)
    page = Image.new("RGB", (left.width + right.width + 24, right.height), PAPER)
    page.paste(left)
    page.paste(right, (left.width + 16, 0))
    page.save(Path(__file__).parents[1] / "docs" / "games.png", optimize=True)
