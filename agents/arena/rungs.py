"""`ladder`: an agent against opponents that never change, so that figures stay comparable."""

import dataclasses
from collections.abc import Callable, Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text

from osotrio.agents.arena.evaluation import GameCount, evaluate
from osotrio.agents.arena.results import Evaluation
from osotrio.agents.arena.scoring import SCORE_IN_WORDS
from osotrio.agents.arena.tables import Tabular, plain_table
from osotrio.agents.networks.shipped import FROZEN
from osotrio.agents.players.baselines import BASELINES
from osotrio.agents.players.factory import Player, make_agent
from osotrio.envs import Game, InputError
from osotrio.envs.core.registry import as_game
from osotrio.util import Seed, checked, printable
from osotrio.util.progress import progress

DEFAULT_GAMES = 100
OPENING_MOVES = (0, 2)

RUNGS = {
    "otrio": (*BASELINES, "perfect", FROZEN),
    "otrio:num_players=3": (*BASELINES, FROZEN),
    "otrio:num_players=4": (*BASELINES, FROZEN),
    "otrio:colors_per_player=2": (*BASELINES, "perfect", FROZEN),
    "oso": (*BASELINES, "expert:empties=24", FROZEN, "mirror", "spoiler"),
    "oso:diagonals=true": (*BASELINES, "expert:empties=24", FROZEN, "mirror", "spoiler"),
}

_LEGEND = "Repeats of deterministic play count once. Brackets give 95% intervals."


@dataclasses.dataclass(frozen=True, repr=False)
class Ladder(Tabular):
    """An agent's results against the ladder's rungs."""

    evaluations: tuple[Evaluation, ...]
    """For each rung, one from the empty board and one after random openings."""

    def to_dict(self) -> dict[str, object]:
        return {"evaluations": [each.to_dict() for each in self.evaluations]}

    def as_table(self) -> Group:
        return Group(*ladder_section(self.evaluations)[:-1])


def ladder(
    agent: Player,
    game: Game | str | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    on_progress: Callable[[float], None] | None = None,
    quiet: bool = False,
) -> Ladder:
    """Evaluate an agent against opponents that never change, from two kinds of start.

    Args:
        agent: Anything that `make_agent` takes.
        game: A game or its spec. By default a trained agent's own.
        games: Against each rung, from the empty board and again after two random moves.
        seed: Fixes the openings, the rungs and an agent that is given as a spec.
        on_progress: Is told the share that is done.
        quiet: Whether to show no progress.
    """
    games, seed = checked("games", games, GameCount), checked("seed", seed, Seed)
    evaluations: list[Evaluation] = []
    with progress("playing the ladder", quiet) as task:
        made = make_agent(agent, game, seed)
        game = made.game if game is None else as_game(game)
        matches = [(rung, moves) for rung in rungs_of(game) for moves in OPENING_MOVES]
        for rung, moves in matches:
            task.detail = f"{rung}, match {len(evaluations) + 1} of {len(matches)}"
            would_repeat = made.deterministic and rung == FROZEN and not moves
            count = 1 if would_repeat else games
            evaluations.append(
                evaluate(agent, rung, game, games=count, seed=seed, opening_moves=moves)
            )
            if on_progress:
                on_progress(len(evaluations) / len(matches))
    return Ladder(tuple(evaluations))


def rungs_of(game: Game) -> tuple[str, ...]:
    if game.rules_spec not in RUNGS:
        raise InputError(f"there is no ladder for {game.spec}, only for {', '.join(RUNGS)}")
    return RUNGS[game.rules_spec]


def ladder_section(evaluations: Sequence[Evaluation]) -> list[Text | Table]:
    table, first = plain_table(), evaluations[0]
    table.add_column("rung")
    table.add_column("start")
    for column in ("won/drawn/lost", "score", *(f"seat {n}" for n in range(len(first.seats)))):
        table.add_column(column, justify="right", no_wrap=True)
    for each in evaluations:
        total, (value, low, high) = each.total, each.total.score
        table.add_row(
            "" if each.opening_moves else each.opponent,
            "opening" if each.opening_moves else "empty",
            f"{total.wins}/{total.draws}/{total.losses}",
            Text.assemble(f"{value:.2f} ", (f"[{low:.2f},{high:.2f}]", "dim")),
            *(f"{seat.score.value:.2f}" for seat in each.seats),
        )
    title = printable(f"The ladder for {first.agent} in {first.game}")
    legend = f"{SCORE_IN_WORDS} Par is {first.par:.2f}.", _LEGEND
    return [Text(title, "bold"), table, *(Text(line, "dim") for line in legend), Text()]
