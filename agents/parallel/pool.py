"""The job pool: jobs go in under a key, and their results come out as they finish, each once."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, Protocol

from osotrio.util import Range

WorkerCount = Annotated[int, Range(1, 1024)]
ATTEMPTS = 3
"""A job that is running at the death of this many workers is taken to be the cause."""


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


class Cluster(Pool, Protocol):
    """A pool on other machines, whose workers can also keep things between jobs."""

    def submit_to_host(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        """Begin a job on the key's own worker, with its dict of kept things as first argument."""

    def has_result(self) -> bool:
        """Whether one is ready now."""

    def wait(self, should_stop: Callable[[], bool] = ...) -> bool:
        """Wait until a result is ready. False if told to stop before that."""


class Job(NamedTuple):
    key: Any
    call: tuple[Any, ...]
    attempt: int = 1
