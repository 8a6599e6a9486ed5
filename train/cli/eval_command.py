"""`osotrio eval`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import tyro

from osotrio.agents import Evaluation, evaluate, make_agent, nash_conv
from osotrio.agents.arena import rungs, worst_case
from osotrio.agents.arena.evaluation import GameCount
from osotrio.agents.arena.grading import grade_beside_baselines
from osotrio.agents.arena.records import GameRecord, add_record, check_appendable
from osotrio.agents.arena.report import Report
from osotrio.agents.arena.worst_case import WorstCase
from osotrio.agents.networks.architecture import History
from osotrio.agents.networks.model_file import read_model
from osotrio.agents.networks.shipped import pretrained_path
from osotrio.agents.players.baselines import BASELINES
from osotrio.agents.players.factory import shared_game
from osotrio.agents.players.specs import is_model_file, split_model_spec
from osotrio.envs import Game
from osotrio.envs.core.referee import Illegal
from osotrio.train.cli.output import show
from osotrio.train.cli.parsing import Json, Quiet, RepeatableWords, parse, shown_as
from osotrio.util import InputError, Seconds, checked
from osotrio.util.options import parse_spec
from osotrio.util.progress import progress, say

_MATCH_FLAGS = ("opening_moves", "first_player", "move_seconds", "illegal")
_DEFAULT_GAMES = 400


@dataclasses.dataclass(frozen=True)
class EvalArguments:
    """Play an agent against each opponent, from every seat over the same openings."""

    agent: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="AGENT")]
    """A spec such as minimax:depth=2, a run folder, a model file, or python:module.attribute."""
    opponent: Annotated[RepeatableWords, shown_as("AGENT [AGENT ...]")] = ()
    """One or more, in the same forms. By default random, greedy and minimax."""
    game: str | None = None
    """A game spec. By default a trained agent's own."""
    games: int | None = None
    """Games against each opponent, shared between the seats. By default 400; 100 in the ladder."""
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
    ladder: bool = False
    """Likewise, play the fixed opponents, from the empty board and after random openings."""
    exploit: bool = False
    """Likewise, find its worst game in each seat, or with three or four sides its NashConv."""
    seconds: float | None = None
    """For --exploit, in each seat. By default 60."""
    save: Path | None = None
    """Add the games that --exploit finds to this file of records, for osotrio replay."""
    json: Json = False
    quiet: Quiet = False


def run(arguments: Sequence[str]) -> None:
    given = parse(EvalArguments, "eval", arguments)
    opponents = _opponents(given)
    games = checked("games", given.games, GameCount | None)
    seconds = checked("seconds", given.seconds, Seconds | None) or worst_case.DEFAULT_SECONDS
    _check_flags_apply(given, opponents)
    game = shared_game([given.agent, *opponents], given.game)
    faced = [*opponents, *(rungs.rungs_of(game) if given.ladder else ())]
    with progress("getting ready"):
        agent = make_agent(given.agent, game, given.seed)
        for opponent in faced:  # A mistake in the last should not wait for the first's games.
            make_agent(opponent, game)
    # A model is read once, since its run may still be training.
    player = agent if is_model_file(given.agent) and agent.deterministic else given.agent
    report, history = Report([]), _history(given.agent, game)
    evaluations, cases = list[Evaluation](), list[WorstCase]()
    try:
        if given.grade:
            report = dataclasses.replace(report, grades=grade_beside_baselines(agent, given.seed))
        report = dataclasses.replace(report, evaluations=evaluations, worst_cases=cases)
        settings = {name: getattr(given, name) for name in ("seed", *_MATCH_FLAGS)}
        for opponent in opponents:
            count = games or _DEFAULT_GAMES
            evaluations.append(evaluate(player, opponent, game, games=count, **settings))
        if given.ladder:
            count = games or rungs.DEFAULT_GAMES
            climbed = rungs.ladder(player, game, games=count, seed=given.seed)
            report = dataclasses.replace(report, ladder=climbed.evaluations)
        if given.exploit and game.num_sides > 2:
            found = nash_conv(player, game, seconds * game.num_players, seed=given.seed)
            report = dataclasses.replace(report, nash_conv=found)
            for seat, record in enumerate(found.records):
                _save(given, record, f"The game in which seat {seat} deviates")
        elif given.exploit:
            for seat in worst_case.first_seats(game):
                cases.append(worst_case.exploit(player, game, seat, seconds, seed=given.seed))
                _save(given, cases[-1].record, f"The worst game in seat {seat}")
    finally:  # Even if cut short.
        if report.grades or evaluations or report.ladder or report.nash_conv or cases:
            show(report.with_history(history), given.json)


def _history(agent: str, game: Game) -> History:
    """What a trained agent's file says of its training."""
    if (trained := split_model_spec(agent)) is None:
        return History()
    return read_model(trained[0] or pretrained_path(game, parse_spec(agent, "agent")[0])).history


def _opponents(given: EvalArguments) -> list[str]:
    opponents = [opponent for group in given.opponent for opponent in group]
    if given.opponent and not opponents:
        raise InputError(f"--opponent needs one or more agents, such as {', '.join(BASELINES)}")
    return opponents or ([] if given.grade or given.ladder or given.exploit else list(BASELINES))


def _check_flags_apply(given: EvalArguments, opponents: Sequence[str]) -> None:
    def flags(*names: str) -> str:
        changed = (n for n in names if str(getattr(given, n)) != str(getattr(EvalArguments, n)))
        return " and ".join(f"--{name.replace('_', '-')}" for name in changed)

    if not given.exploit and (idle := flags("seconds", "save")):
        raise InputError(f"only --exploit takes {idle}")
    if idle := flags(*_MATCH_FLAGS, *([] if given.ladder or opponents else ["games"])):
        message = f"only games against a named --opponent take {idle}"
        if not opponents:
            raise InputError(message)
        if given.ladder or given.exploit:
            say(f"Note: {message}")
    if given.save:
        check_appendable(given.save)


def _save(given: EvalArguments, record: GameRecord, what: str) -> None:
    if given.save:
        say(f"{what} is number {add_record(given.save, record)} in {given.save}")
