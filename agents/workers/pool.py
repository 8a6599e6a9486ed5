"""Jobs go in under a key, and their results come out as they finish, each once."""

import collections
import concurrent.futures
import contextlib
import signal
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Protocol

from osotrio.envs import InputError
from osotrio.envs.core.options import Range

if TYPE_CHECKING:
    from osotrio.agents.workers.cluster import Cluster

WorkerCount = Annotated[int, Range(1, 1024)]
ATTEMPTS = 3
"""A job that is running at the death of this many workers is taken to be the cause."""

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_IDLE_SECONDS = 30  # After which a worker whose parent was killed gives up.


class WorkerDiedError(ChildProcessError):
    def __init__(self, keys: list[Any]) -> None:
        super().__init__(f"a worker process died {ATTEMPTS} times at the same work")
        self.keys = keys


class Pool(Protocol):
    size: int

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None: ...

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

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._jobs.append(Job(key, (function, *arguments)))

    def next_result(self) -> tuple[Any, Any]:
        key, (function, *arguments), _ = self._jobs.popleft()
        return key, function(*arguments)

    def __len__(self) -> int:
        return len(self._jobs)


class _Processes:
    """Unlike the standard library's pool, loky's takes functions from a notebook or a script."""

    def __init__(self, size: int) -> None:
        import loky

        self.size = size
        self._loky = loky
        self._jobs: dict[concurrent.futures.Future[Any], Job] = {}
        self._executor = self._start()

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._submit(Job(key, (function, *arguments)))

    def next_result(self) -> tuple[Any, Any]:
        while True:
            future, *_ = concurrent.futures.wait(self._jobs, return_when="FIRST_COMPLETED").done
            if not isinstance(future.exception(), self._loky.BrokenProcessPool):
                return self._jobs.pop(future).key, future.result()
            self._restart()

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def __len__(self) -> int:
        return len(self._jobs)

    def _start(self) -> Any:
        return self._loky.ProcessPoolExecutor(
            self.size,
            timeout=_IDLE_SECONDS,
            env=_ONE_THREAD,
            initializer=signal.signal,
            initargs=(signal.SIGINT, signal.SIG_IGN),
        )

    def _submit(self, job: Job) -> None:
        try:
            future = self._executor.submit(*job.call)
        except self._loky.BrokenProcessPool as error:
            future = concurrent.futures.Future()
            future.set_exception(error)
        self._jobs[future] = job

    def _restart(self) -> None:
        """One death breaks the whole executor."""
        lost = [self._jobs.pop(future) for future in list(self._jobs) if future.exception()]
        if spent := [job.key for job in lost if job.attempt == ATTEMPTS]:
            raise WorkerDiedError(spent)
        self.close()
        self._executor = self._start()
        for job in lost:
            self._submit(job._replace(attempt=job.attempt + 1))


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
