"""Hands a tournament's batches of games to workers."""

import contextlib
import itertools
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from osotrio.agents.adapters import import_player
from osotrio.agents.factory import PYTHON_PREFIX, Player, is_model_file, make_agent
from osotrio.agents.matches.records import GameRecord
from osotrio.agents.tournaments.entrants import Field
from osotrio.agents.tournaments.games import Batch, play_batch
from osotrio.agents.workers.pool import WorkerDiedError, local_pool
from osotrio.envs import Game
from osotrio.envs.core.errors import printable

if TYPE_CHECKING:
    from osotrio.agents.workers.cluster import Cluster


def play_batches(
    batches: Sequence[Batch], field: Field, workers: int, cluster: "Cluster | None"
) -> Generator[list[GameRecord]]:
    """Each batch's records, as it finishes."""
    players, waiting = [entrant.player for entrant in field.entrants], iter(batches)
    with contextlib.ExitStack() as held:
        if cluster is None:
            pool = held.enter_context(local_pool(min(workers, len(batches))))
        else:
            pool = cluster
            players = [_portable(each, field.game) for each in players]
        names = [printable(entrant.name) for entrant in field.entrants]
        players = list(map(pool.share, players, names))
        while True:
            for batch in itertools.islice(waiting, pool.size - len(pool)):
                pool.submit(batch.pair, play_batch, batch, *(players[each] for each in batch.pair))
            if not len(pool):
                return
            try:
                yield pool.next_result()[1]
            except WorkerDiedError as error:
                pair = ", ".join(sorted(names[number] for number in error.key))
                raise ChildProcessError(
                    f"a worker process died again and again in games between {pair}"
                ) from None


def _portable(player: Player, game: Game) -> Player:
    """The same player, for a machine that has none of our files."""
    if isinstance(player, str) and player.startswith(PYTHON_PREFIX):
        return import_player(player.removeprefix(PYTHON_PREFIX))
    return make_agent(player, game) if is_model_file(player) else player
