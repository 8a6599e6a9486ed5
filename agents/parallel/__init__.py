"""One job pool: in this process, in others on this machine, or on a Ray cluster."""

import contextlib

from osotrio.agents.parallel.local import local_pool
from osotrio.agents.parallel.pool import Cluster, WorkerCount, WorkerDiedError
from osotrio.envs import InputError

__all__ = ["Cluster", "WorkerCount", "WorkerDiedError", "cluster_at", "local_pool"]


def cluster_at(
    address: str | None, workers: int | None, cpus_each: int = 1
) -> contextlib.AbstractContextManager[Cluster | None]:
    """Open the cluster at this address. Without one there is none, and Ray is not imported."""
    if address is None:
        return contextlib.nullcontext()
    try:
        from osotrio.agents.parallel.cluster import open_cluster
    except ModuleNotFoundError as error:
        if error.name != "ray":
            raise
        raise InputError('Ray is not installed: in a clone, pip install ".[ray]"') from None
    return open_cluster(address, workers, cpus_each)
