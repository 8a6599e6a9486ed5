"""A tournament's games in batches, which workers play."""

import contextlib
import itertools
import sys
from collections.abc import Generator, Sequence
from typing import NamedTuple

from osotrio.agents.arena.loop import Arena
from osotrio.agents.arena.records import GameRecord
from osotrio.agents.arena.tournaments.entrants import Field
from osotrio.agents.arena.tournaments.generators import reseeded
from osotrio.agents.arena.tournaments.schedule import Fixture, Settings
from osotrio.agents.parallel import Cluster, WorkerDiedError, local_pool
from osotrio.agents.players.factory import Player, make_agent, portable
from osotrio.agents.players.specs import is_python_spec
from osotrio.envs import InputError, State
from osotrio.envs.core.referee import Referee
from osotrio.util import printable


class Batch(NamedTuple):
    """Some games between the same entrants, with all but the players that another process needs."""

    entrants: tuple[int, ...]
    settings: Settings
    games: Sequence[tuple[Fixture, State]]


def play_batch(batch: Batch, *players: Player) -> list[GameRecord]:
    """Play a batch, with agents that are made anew so that it depends on no earlier one."""
    (first, start), settings, records = batch.games[0], batch.settings, []
    arena = Arena(Referee(settings.move_seconds, "forfeit"), forfeits_errors=True)
    with contextlib.redirect_stdout(sys.stderr):  # An agent's prints must stay out of the results.
        agents = {
            number: make_agent(player, start.game, first.seed + number)
            for number, player in zip(batch.entrants, players, strict=True)
        }
        with reseeded(agents, first.seed):  # Else a user's generators would begin each batch alike.
            for (seating, _, seed), opening in batch.games:
                names = [settings.agents[number] for number in seating]
                seated = [agents[number] for number in seating]
                records += arena.play([opening], seated, names, seed)
    return records


def play_batches(
    batches: Sequence[Batch], field: Field, workers: int, cluster: Cluster | None
) -> Generator[list[GameRecord]]:
    """Each batch's records, as it finishes."""
    players, waiting = [entrant.player for entrant in field.entrants], iter(batches)
    with contextlib.ExitStack() as held:
        if cluster is None:
            pool = held.enter_context(local_pool(min(workers, len(batches))))
        else:
            pool = cluster
        names = [printable(entrant.name) for entrant in field.entrants]
        for number, (player, name) in enumerate(zip(players, names, strict=True)):
            try:
                players[number] = pool.share(portable(player, field.game), name)
            except InputError:
                if cluster is not None or not is_python_spec(player):
                    raise  # Else each worker can import it for itself.
        while True:
            for batch in itertools.islice(waiting, pool.size - len(pool)):
                seated = (players[each] for each in batch.entrants)
                pool.submit(batch.entrants, play_batch, batch, *seated)
            if not len(pool):
                return
            try:
                yield pool.next_result()[1]
            except WorkerDiedError as error:
                entrants = ", ".join(sorted(names[number] for number in error.key))
                raise ChildProcessError(
                    f"a worker process died again and again in games between {entrants}"
                ) from None
