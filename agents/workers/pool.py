"""Jobs go in under a key, and their results come out as they finish, each once."""

import collections
import concurrent.futures
import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Protocol

from osotrio.envs import InputError
from osotrio.envs.core.options import Range

if TYPE_CHECKING:
    from osotrio.agents.workers.cluster import Cluster

WorkerCount = Annotated[int, Range(1, 1024)]
ATTEMPTS = 3
"""A job that is running at the death of this many workers is taken to be the cause."""

_FEEDER_SECONDS = 0.5
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class WorkerDiedError(ChildProcessError):
    """The job with this key is given up. The pool goes on with the others."""

    def __init__(self, key: Any) -> None:
        super().__init__(f"a worker process died {ATTEMPTS} times at the same work")
        self.key = key


class Pool(Protocol):
    size: int

    def share(self, value: object, name: str) -> object:
        """An argument for many jobs, made ready once. `name` is for the error if it cannot go."""

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        """Begin a job. At most `size` may be under way."""

    def next_result(self) -> tuple[Any, Any]: ...

    def __len__(self) -> int:
        """The jobs whose results have not been taken."""


class Job(NamedTuple):
    key: Any
    call: tuple[Any, ...]
    attempt: int = 1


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
    """Unlike the standard library's pool, loky's takes functions from a notebook or a script.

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

    def share(self, value: object, name: str) -> object:
        from osotrio.agents.workers.sending import Parcel

        return Parcel(value, name)

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._submit(Job(key, (function, *arguments)))

    def next_result(self) -> tuple[Any, Any]:
        while True:
            future, *_ = concurrent.futures.wait(self._jobs, return_when="FIRST_COMPLETED").done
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

    def _submit(self, job: Job) -> None:
        executor = self._idle.pop() if self._idle else self._start()
        try:
            self._jobs[executor.submit(*job.call)] = job, executor
        except self._loky.BrokenProcessPool:  # It died while it was idle.
            executor.shutdown(kill_workers=True)
            self._submit(job)

    def _start(self) -> Any:
        return self._loky.ProcessPoolExecutor(
            1, env=_ONE_THREAD, initializer=_begin_worker, initargs=self._lifeline[:1]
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


def cluster_at(
    address: str | None, workers: int | None, cpus_each: int = 1
) -> contextlib.AbstractContextManager["Cluster | None"]:
    """Without an address there is no cluster, and Ray is not imported."""
    if address is None:
        return contextlib.nullcontext()
    try:
        from osotrio.agents.workers.cluster import open_cluster
    except ModuleNotFoundError as error:
        if error.name != "ray":
            raise
        raise InputError('Ray is not installed: in a clone, pip install ".[ray]"') from None
    return open_cluster(address, workers, cpus_each)
