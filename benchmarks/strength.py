"""Print the tables and draw the curves in docs/results.md.

    python benchmarks/strength.py [--parts targets ratings curves] [--games otrio oso]

All of it takes about two hours of one core. Stop it at any time: it goes on from the runs and
results under runs/strength.
"""

import dataclasses
import gc
import json
import time
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
import trained
import tyro
from matplotlib.figure import Figure
from timing import print_table
from trained import kept

from osotrio.agents import evaluate, make_agent, tournament
from osotrio.agents.arena.grading import grade_on
from osotrio.agents.networks.shipped import PRETRAINED_SIMULATIONS
from osotrio.agents.search.exact.positions import SolvedPosition
from osotrio.envs import make_game
from osotrio.envs.render.shapes import COLORS
from osotrio.envs.util.options import file_stem

REPOSITORY = Path(__file__).parents[1]
TWO_COLORS = "otrio:colors_per_player=2"
DIAGONALS = "oso:diagonals=true"
SEARCH_ALONE = "pretrained:solver=false"
TIMED, TIMED_MINIMAX, TIMED_MCTS = (
    f"{name}:seconds=0.05" for name in ("pretrained", "minimax", "mcts")
)
MATCHES = [
    ("oso", TIMED, TIMED_MINIMAX, 100),
    ("oso", TIMED, TIMED_MCTS, 100),
    ("otrio:num_players=3", TIMED, TIMED_MINIMAX, 120),
    ("otrio:num_players=3", TIMED, TIMED_MCTS, 120),
    ("otrio:num_players=4", TIMED, TIMED_MINIMAX, 120),
    ("otrio:num_players=4", TIMED, TIMED_MCTS, 120),
]
CURVE_GAMES = 40
RATED_GAMES = {"otrio": 24, "oso": 16}


@dataclasses.dataclass(frozen=True)
class Arguments:
    parts: tuple[Literal["targets", "ratings", "curves"], ...] = (
        "targets",
        "ratings",
        "curves",
    )
    games: tuple[str, ...] = tuple(PRETRAINED_SIMULATIONS)


@kept
def match(game: str, agent: str, opponent: str, games: int) -> Any:
    return evaluate(agent, opponent, game, games=games).to_dict()


@kept
def values_kept(agent: str) -> float:
    """In the two-colour positions that a separate implementation solved."""
    positions = []
    for line in (REPOSITORY / "tests/data/otrio-solved.jsonl").read_text().splitlines():
        vector = json.loads(line)
        state = make_game("otrio", **vector["options"]).new_state()
        for action in vector["actions"]:
            state.apply(action)
        positions.append(
            SolvedPosition(state, {int(move): value for move, value in vector["values"].items()})
        )
    return 1 - grade_on(make_agent(agent, TWO_COLORS), positions).total.blunder_rate.value


@kept
def move_seconds(game: str) -> list[float]:
    agent, opponent, times = make_agent("pretrained", game), make_agent("greedy", game, 0), []
    gc.freeze()  # A full collection with torch loaded takes 0.2 s, whatever code it interrupts.
    for number in range(12):
        state = agent.game.new_state(number % agent.game.num_players)
        while not state.is_over:
            began, is_ours = time.process_time(), state.current_player == 0
            state.apply((agent if is_ours else opponent).act(state))
            times += [time.process_time() - began] * is_ours
    return [float(np.mean(times)), max(times)]


def interval(estimate: dict[str, float], form: str) -> str:
    return f"{estimate['value']:{form}} [{estimate['low']:{form}}, {estimate['high']:{form}}]"


def targets(games: tuple[str, ...]) -> None:
    rows = []
    for game, agent, opponent, count in (each for each in MATCHES if each[0] in games):
        result = match(game, agent, opponent, count)
        total = result["total"]
        rows.append(
            [
                *(f"`{name}`" for name in (game, agent, opponent)),
                " / ".join(str(total[outcome]) for outcome in ("wins", "draws", "losses")),
                " / ".join(f"{seat['score']['value']:.2f}" for seat in result["seats"]),
                interval(total["mean_return"], "+.2f"),
            ]
        )
    print_table(["game", "agent", "against", "won / drawn / lost", "score by seat", "return"], rows)
    rows = [
        [
            f"`{game}`",
            str(PRETRAINED_SIMULATIONS[game]),
            *(f"{each:.3f}" for each in move_seconds(game)),
        ]
        for game in games
    ]
    print_table(["game", "simulations", "mean seconds a move", "most"], rows)
    if TWO_COLORS in games:
        agents = ("pretrained:simulations=0", SEARCH_ALONE)
        print_table(
            ["agent", "values kept"], [[agent, f"{values_kept(agent):.0%}"] for agent in agents]
        )


def ratings(games: tuple[str, ...]) -> None:
    for game in games:
        field = {name: name for name in ("random", "greedy", "minimax", "mcts")}
        if game == DIAGONALS:  # There, minimax takes seconds a game to reach its default depth.
            field[TIMED_MINIMAX] = TIMED_MINIMAX
            del field["minimax"]
        field |= {"PPO": str(trained.ppo_run(game))}
        field |= {"AlphaZero, network": "pretrained:simulations=0", "with search": SEARCH_ALONE}
        field |= {} if make_game(game).why_unsolvable else {"with search and solver": "pretrained"}
        folder = trained.ROOT / f"tournament-{file_stem(game)}"
        results = tournament(
            field,
            game,
            games=RATED_GAMES[make_game(game).name],
            anchor="greedy",
            workers=1,
            out=folder,
        )
        rows = [
            [
                each.agent,
                interval(each.rating._asdict(), ".0f"),
                f"{each.score:.2f}",
            ]
            for each in results.standings
        ]
        print_table([f"`{game}`", "Elo", "score"], rows)


def curves(games: tuple[str, ...]) -> None:
    figure = Figure(figsize=(11, 6), dpi=90, layout="constrained")
    figure.supxlabel("CPU minutes of training")
    figure.supylabel("score of the network alone")
    for panel, game in zip(figure.subplots(2, 3, sharey=True).flat, games, strict=False):
        opponent = "greedy" if game == DIAGONALS else "minimax"
        ppo = [
            (trained.cpu_minutes(row), row[f"score/{opponent}"])
            for row in trained.metrics(trained.ppo_run(game))
            if f"score/{opponent}" in row
        ]
        run, alphazero = trained.pretrained_run(game), []
        for row in trained.metrics(run):
            if (model := run / "checkpoints" / f"{row['steps']}.safetensors").exists():
                score = match(game, str(model), opponent, CURVE_GAMES)["total"]["score"]["value"]
                alphazero.append((trained.cpu_minutes(row), score))
        for points, label, color, marker in (
            (alphazero, "AlphaZero", COLORS[0], "o"),
            (ppo, "PPO", COLORS[1], "s"),
        ):
            panel.plot(
                *zip(*points, strict=True),
                color=color,
                marker=marker,
                markersize=4,
                label=label,
                clip_on=False,
            )
        panel.set(title=f"{game}\nagainst {opponent}", ylim=(0, 1.03), xlim=(0, None))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    figure.axes[0].legend(frameon=False)
    figure.savefig(REPOSITORY / "docs" / "curves.png")


if __name__ == "__main__":
    torch.set_num_threads(1)
    given = tyro.cli(Arguments)
    for part in (targets, ratings, curves):
        if part.__name__ in given.parts:
            part(given.games)
