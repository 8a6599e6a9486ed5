"""A real Ray head and worker nodes on loopback, each with processes of its own."""

import contextlib
import os
from unittest import mock

import psutil
import ray
from ray.cluster_utils import Cluster

from osotrio.agents.parallel.connection import on_loopback

_HEARTBEATS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 6,
}


class Nodes:
    """The head has no CPUs, so all work is done on a worker node."""

    def __init__(self, cluster, folder):
        self._cluster = cluster
        self._folder = folder
        self.address = cluster.address
        self.head = cluster.head_node

    def add_worker(self, **environment):
        with (
            on_loopback(),
            contextlib.chdir(self._folder),
            mock.patch.dict(os.environ, environment),
        ):
            return self._cluster.add_node(num_cpus=1)

    def kill(self, node):
        """As a power cut would."""
        (raylet,) = node.all_processes["raylet"]
        for process in psutil.Process(raylet.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._cluster.remove_node(node, allow_graceful=False)


@contextlib.contextmanager
def running_nodes(folder):
    head = {"num_cpus": 0, "include_dashboard": False, "_system_config": _HEARTBEATS}
    with on_loopback(), contextlib.chdir(folder):
        cluster = Cluster(True, head_node_args=head, shutdown_at_exit=False)
    try:
        yield Nodes(cluster, folder)
    finally:
        ray.shutdown()
        cluster.shutdown()
