"""Plays batches of games on this machine's cores."""

import concurrent.futures
import itertools
import signal
from collections.abc import Generator, Sequence

from osotrio.agents.matches.records import GameRecord
from osotrio.agents.tournaments.games import Batch, play_batch
from osotrio.envs.core.errors import printable

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_IDLE_SECONDS = 30  # After which a worker whose tournament was killed gives up.


def play_batches(batches: Sequence[Batch], workers: int) -> Generator[list[GameRecord]]:
    """Each batch's records, as it finishes."""
    workers = min(workers, len(batches))
    if workers <= 1:
        yield from map(play_batch, batches)
        return
    # Unlike the standard library's pool, this one takes functions from a notebook or a script.
    import loky

    pool = loky.ProcessPoolExecutor(
        workers,
        timeout=_IDLE_SECONDS,
        env=_ONE_THREAD,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    waiting = iter(batches)
    running: dict[concurrent.futures.Future[list[GameRecord]], Batch] = {}
    try:
        while True:
            for batch in itertools.islice(waiting, 2 * workers - len(running)):
                running[pool.submit(play_batch, batch)] = batch
            if not running:
                return
            done, _ = concurrent.futures.wait(running, return_when="FIRST_COMPLETED")
            for future in done:
                yield future.result()
                del running[future]
    except loky.BrokenProcessPool:
        suspects = {batch.names[number] for batch in running.values() for number in batch.players}
        names = printable(", ".join(sorted(suspects)))
        raise ChildProcessError(f"a worker process died in games between {names}") from None
    finally:
        pool.shutdown(kill_workers=True)
