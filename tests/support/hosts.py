"""Ray nodes on separate hosts: network namespaces on one bridge, with no route out.

This process is on the head's host, and must have been started under `isolation()`.
"""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

HEAD = "10.77.0.1"
ADDRESS = f"{HEAD}:6379"
HEARTBEATS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 1500,
    "health_check_failure_threshold": 6,
}
_RAY = """
from unittest import mock
from ray.scripts.scripts import main
with mock.patch("ray._private.services.start_api_server", return_value=(None, None)):
    main()
"""


def sh(script):
    subprocess.run(["sh", "-ec", script], check=True)


def isolation():
    """The start of a command that gets namespaces of its own, or None. Its children end with it."""
    trial = "ip link add type bridge; ip link add type veth; mount -t tmpfs none /run"
    for user in ([], ["--map-root-user"]):
        command = ["unshare", *user, "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([*command, "sh", "-ec", trial], capture_output=True, check=True)
            return command
    return None


def start_head():
    assert not subprocess.check_output(["ip", "route", "show", "table", "all"])
    sh(f"""
        mount -t tmpfs none /run
        ip link set lo up
        ip link add bridge0 type bridge
        ip address add {HEAD}/24 dev bridge0
        ip link set bridge0 up
    """)
    os.environ["RAY_TMPDIR"] = "/run"
    flags = ["--head", "--include-dashboard=false", f"--system-config={json.dumps(HEARTBEATS)}"]
    _start_node([], HEAD, "--num-cpus=0", *flags)


class Worker:
    """It sees neither the driver's folder nor the head's."""

    def __init__(self, number):
        self.name, address = f"host{number}", f"10.77.0.{10 + number}"
        sh(f"""
            ip netns add {self.name}
            ip link add {self.name} type veth peer name eth0 netns {self.name}
            ip link set {self.name} master bridge0 up
            ip -netns {self.name} address add {address}/24 dev eth0
            ip -netns {self.name} link set eth0 up
            ip -netns {self.name} link set lo up
        """)
        own_disk = 'mount -t tmpfs none /run/ray; mount -t tmpfs none "$0"; cd /; exec "$@"'
        there = ["ip", "netns", "exec", self.name, "sh", "-ec", own_disk, Path.cwd()]
        _start_node(there, address, "--num-cpus=1", f"--address={ADDRESS}")

    def cut_link(self):
        """It runs on, and its packets are lost without a word."""
        sh(f"ip link set {self.name} nomaster")

    def mend_link(self):
        sh(f"ip link set {self.name} master bridge0")

    def kill(self):
        sh(f"ip netns pids {self.name} | xargs kill -9 || true")


def _start_node(there, address, *flags):
    usual = [
        f"--node-ip-address={address}",
        "--disable-usage-stats",
        "--object-store-memory=100000000",
    ]
    subprocess.run([*there, sys.executable, "-c", _RAY, "start", *usual, *flags], check=True)
