"""A `Pool` on this machine: in this process, or in several."""

import collections
import concurrent.futures
import contextlib
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

from osotrio.agents.parallel.pool import ATTEMPTS, Job, Pool, WorkerDiedError
from osotrio.util.interrupts import interrupt_deferred

_FEEDER_SECONDS = 0.5
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}  # It takes importing torch for a leak.


class _ThisProcess:
    size = 1

    def __init__(self) -> None:
        self._jobs: collections.deque[Job] = collections.deque()

    def share(self, value: object, name: str) -> object:
        return value

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._jobs.append(Job(key, (function, *arguments)))

    def next_result(self) -> tuple[Any, Any]:
        key, (function, *arguments), _ = self._jobs.popleft()
        return key, function(*arguments)

    def __len__(self) -> int:
        return len(self._jobs)


class _Processes:
    """Worker processes by loky, which also takes functions from a notebook or a script.

    Each worker has an executor to itself, since one death breaks all the jobs of an executor.
    """

    def __init__(self, size: int) -> None:
        import loky

        self.size = size
        self._loky = loky
        self._lifeline = multiprocessing.Pipe(duplex=False)
        self._others_threads = set(threading.enumerate())
        self._idle: list[Any] = []
        self._jobs: dict[concurrent.futures.Future[Any], tuple[Job, Any]] = {}
        self._finished = queue.SimpleQueue[concurrent.futures.Future[Any]]()

    def share(self, value: object, name: str) -> object:
        from osotrio.agents.parallel.pickling import Pickled

        return Pickled(value, name)

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._submit(Job(key, (function, *arguments)))

    def next_result(self) -> tuple[Any, Any]:
        while True:
            future = self._finished.get()  # Unlike a future's own waits, safe to interrupt.
            with interrupt_deferred():
                job, executor = self._jobs.pop(future)
                if not isinstance(future.exception(), self._loky.BrokenProcessPool):
                    self._idle.append(executor)
                    return job.key, future.result()
                executor.shutdown(kill_workers=True)
            if job.attempt == ATTEMPTS:
                raise WorkerDiedError(job.key)
            self._submit(job._replace(attempt=job.attempt + 1))

    def close(self) -> None:
        for executor in [*self._idle, *(executor for _, executor in self._jobs.values())]:
            executor.shutdown(kill_workers=True)
        for end in self._lifeline:
            end.close()
        # These free the queues' semaphores. If Python exits in the middle of that, loky warns.
        for thread in set(threading.enumerate()) - self._others_threads:
            if thread.name == "QueueFeederThread":
                thread.join(_FEEDER_SECONDS)

    def __len__(self) -> int:
        return len(self._jobs)

    @interrupt_deferred()
    def _submit(self, job: Job) -> None:
        executor = self._idle.pop() if self._idle else self._start()
        try:
            future = executor.submit(*job.call)
            self._jobs[future] = job, executor
            future.add_done_callback(self._finished.put)
        except self._loky.BrokenProcessPool:  # It died while it was idle.
            executor.shutdown(kill_workers=True)
            self._submit(job)

    def _start(self) -> Any:
        return self._loky.ProcessPoolExecutor(
            1,
            env=_ONE_THREAD | _NO_RESTARTS,
            initializer=_begin_worker,
            initargs=self._lifeline[:1],
        )


def _begin_worker(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and die with it: its end of the pipe closes however it dies."""

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def local_pool(size: int) -> Iterator[Pool]:
    if size <= 1:
        yield _ThisProcess()
    else:
        with contextlib.closing(_Processes(size)) as pool:
            yield pool
