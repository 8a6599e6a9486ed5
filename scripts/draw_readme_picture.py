"""Draw docs/games.png: a won game of Otrio beside an unfinished game of OSO."""

from pathlib import Path

from PIL import Image

from osotrio.agents import make_agent
from osotrio.envs.render.raster import to_image
from osotrio.envs.render.shapes import PAPER

GAMES = (("otrio:num_players=4", "greedy", 4), ("oso:rows=6,cols=7,diagonals=true", "random", 7))


def played(spec: str, player: str, seed: int) -> Image.Image:
    agent = make_agent(player, spec, seed)
    state = agent.game.new_state()
    while not state.is_over and sum(state.scores()) < 5:
        state.apply(agent.act(state))
    return to_image(state.game.render_picture(state))


if __name__ == "__main__":
    left, right = (played(*game) for game in GAMES)
    page = Image.new("RGB", (left.width + right.width + 24, right.height), PAPER)
    page.paste(left)
    page.paste(right, (left.width + 16, 0))
    page.save(Path(__file__).parents[1] / "docs" / "games.png", optimize=True)
