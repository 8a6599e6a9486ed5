"""`osotrio eval`."""

import dataclasses
from collections.abc import Sequence
from typing import Annotated, Any

import tyro

from osotrio.agents import make_agent
from osotrio.agents.arena.evaluation import GameCount
from osotrio.agents.arena.grading import grade_beside_baselines
from osotrio.agents.arena.report import Report
from osotrio.agents.players.baselines import BASELINES
from osotrio.agents.players.factory import shared_game
from osotrio.envs.core.referee import Illegal
from osotrio.envs.util import InputError, checked
from osotrio.train.cli.output import show
from osotrio.train.cli.parsing import Json, Quiet, RepeatableWords, parse, shown_as
from osotrio.train.util.evaluating import evaluate_against
from osotrio.train.util.progress import COMPILING, Display


@dataclasses.dataclass(frozen=True)
class EvalArguments:
    """Play an agent against each opponent, from every seat over the same openings."""

    agent: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="AGENT")]
    """A spec such as minimax:depth=2, a run folder, a model file, or python:module.attribute."""
    opponent: Annotated[RepeatableWords, shown_as("AGENT [AGENT ...]")] = ()
    """One or more, in the same forms. By default random, greedy and minimax."""
    game: str | None = None
    """A game spec. By default a trained agent's own."""
    games: int = 400
    """Games against each opponent, shared equally between the seats."""
    seed: int = 0
    """Fixes the openings and the baselines' choices."""
    opening_moves: int | None = None
    """Random moves at the start of each game. By default 0, or 2 between deterministic agents."""
    first_player: str = "0"
    """Who starts: a seat, random or alternate."""
    move_seconds: float | None = None
    """A mover who takes longer over one action forfeits."""
    illegal: Illegal = "raise"
    """Whether an illegal move stops the evaluation or forfeits its game."""
    grade: bool = False
    """Count its blunders in solved positions, and play only the opponents that are named."""
    json: Json = False
    quiet: Quiet = False


def run(arguments: Sequence[str]) -> None:
    settings: dict[str, Any] = dataclasses.asdict(parse(EvalArguments, "eval", arguments))
    spec, listed, is_graded = (settings.pop(name) for name in ("agent", "opponent", "grade"))
    opponents = [opponent for group in listed for opponent in group]
    games = checked("games", settings.pop("games"), GameCount)
    json, display = settings.pop("json"), Display(settings.pop("quiet"))
    if listed and not opponents:
        raise InputError(f"--opponent needs one or more agents, such as {', '.join(BASELINES)}")
    opponents = opponents or ([] if is_graded else list(BASELINES))
    game = settings["game"] = shared_game([spec, *opponents], settings["game"])
    with display.waiting(COMPILING):
        agent = make_agent(spec, game, settings["seed"])
        for opponent in opponents:  # A mistake in the last should not wait for the first's games.
            make_agent(opponent, game)
    with display.waiting("grading"):
        grades = grade_beside_baselines(agent, settings["seed"]) if is_graded else []
    evaluations = evaluate_against(spec, opponents, display, games=games, **settings)
    show(Report(evaluations, grades), json)
