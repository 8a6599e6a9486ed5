"""A `Pool` on Ray, which places the jobs. One whose worker dies is run again elsewhere."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import ray
import ray.cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from osotrio.agents.parallel import worker
from osotrio.agents.parallel.connection import connected
from osotrio.agents.parallel.pickling import Pickled
from osotrio.agents.parallel.pool import ATTEMPTS, Cluster, Job, WorkerDiedError
from osotrio.envs import InputError
from osotrio.util.machine import cores

_CHECK_SECONDS = 10  # A node that is slower to answer is checked with its first job.
_POLL_SECONDS = 0.5
_SECONDS_WITHOUT_CPUS = 300  # Time for a node to be replaced.

ray.cloudpickle.register_pickle_by_value(worker)


class RayCluster:
    def __init__(self, workers: int | None, cpus_each: int) -> None:
        self._cpus_each = cpus_each
        self._expected = worker.installed()
        self._task = ray.remote(num_cpus=cpus_each, max_retries=ATTEMPTS - 1)(worker.call)
        self._new_host = ray.remote(num_cpus=cpus_each)(worker.Host).remote
        self._hosts: dict[Any, Any] = {}
        self._jobs: dict[Any, Job] = {}
        self._results: list[tuple[Any, Any]] = []
        self.size = workers or self._room()
        if not self.size:
            raise InputError(
                f"the Ray cluster has no node with {cpus_each} CPU: start one, or give the "
                "number of workers to wait for"
            )
        self._check_nodes()

    def share(self, value: object, name: str) -> object:
        """An argument for many jobs. Each node fetches it once, and each job gets its own copy."""
        return ray.put(_pickled(value, name))

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        job = Job(key, _packed(function, *arguments))
        self._jobs[self._task.remote(self._expected, *job.call)] = job

    def submit_to_host(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        self._send_to_host(Job(key, _packed(function, *arguments)))

    def has_result(self, seconds: float = 0) -> bool:
        if not self._results:
            for ready in ray.wait(list(self._jobs), timeout=seconds)[0]:
                self._collect(ready)
        return bool(self._results)

    def wait(self, should_stop: Callable[[], bool] = lambda: False) -> bool:
        deadline = math.inf
        while not self.has_result(_POLL_SECONDS):
            if should_stop():
                return False
            later = time.monotonic() + _SECONDS_WITHOUT_CPUS
            deadline = math.inf if self._room() else min(deadline, later)
            if time.monotonic() > deadline:
                raise ConnectionError(
                    f"the Ray cluster has had no CPUs for {_SECONDS_WITHOUT_CPUS} s"
                )
        return True

    def next_result(self) -> tuple[Any, Any]:
        self.wait()
        return self._results.pop()

    def close(self) -> None:
        """Cancel the jobs, and let go of the hosts: killing them would make Ray warn."""
        for reference, job in self._jobs.items():
            if job.key not in self._hosts:
                ray.cancel(reference, force=True)
        self._jobs.clear()
        self._hosts.clear()

    def __len__(self) -> int:
        return len(self._jobs) + len(self._results)

    def _collect(self, ready: Any) -> None:
        job = self._jobs.pop(ready)
        try:
            problem, result = ray.get(ready)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except ray.exceptions.RayError as error:
            # Ray retries a task, but would spend a host's retries before it notices a dead node.
            if self._hosts.pop(job.key, None) is None or job.attempt == ATTEMPTS:
                raise WorkerDiedError(job.key) from error
            self._send_to_host(job._replace(attempt=job.attempt + 1))
            return
        if problem:
            raise InputError(problem)
        self._results.append((job.key, result))

    def _send_to_host(self, job: Job) -> None:
        if job.key not in self._hosts:
            self._hosts[job.key] = self._new_host(self._expected)
        self._jobs[self._hosts[job.key].call.remote(*job.call)] = job

    def _room(self) -> int:
        return sum(int(node["Resources"]["CPU"] // self._cpus_each) for node in _working_nodes())

    def _check_nodes(self) -> None:
        check = ray.remote(num_cpus=0, max_retries=0)(worker.mismatch)
        places = (NodeAffinitySchedulingStrategy(n["NodeID"], soft=False) for n in _working_nodes())
        asked = [check.options(scheduling_strategy=at).remote(self._expected) for at in places]
        for answer in ray.wait(asked, num_returns=len(asked), timeout=_CHECK_SECONDS)[0]:
            with contextlib.suppress(ray.exceptions.RayError):  # A node that has just died.
                if problem := ray.get(answer):
                    raise InputError(problem)


@contextlib.contextmanager
def open_cluster(address: str, workers: int | None, cpus_each: int) -> Iterator[Cluster]:
    cpus = workers * cpus_each if workers else max(cores(), cpus_each)
    with connected(address, cpus), contextlib.closing(RayCluster(workers, cpus_each)) as cluster:
        yield cluster


def _working_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


def _packed(*values: object) -> tuple[object, ...]:
    return tuple(value if isinstance(value, ray.ObjectRef) else _pickled(value) for value in values)


def _pickled(value: object, label: str = "a job") -> bytes:
    return Pickled(value, label).content
