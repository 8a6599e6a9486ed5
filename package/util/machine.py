"""What this machine has, so that work fits its cores and what cannot fit in memory is refused."""

import contextlib
import functools
import math
import os
from pathlib import Path

from osotrio.util.errors import InputError

GIB = 2**30

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    """Those that this process may use, within its container's quota."""
    import loky  # Slow to import, and the environments never need it.

    return int(loky.cpu_count())


@functools.cache
def machine_bytes() -> float:
    """The machine's memory, or its container's if that is less. Infinite where nothing says."""
    limits = [math.inf]
    with contextlib.suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require_memory(what: str, needed: float) -> None:
    if needed > machine_bytes():
        raise InputError(
            f"{what} would take {needed / GIB:,.1f} GiB, "
            f"and this machine has {machine_bytes() / GIB:,.1f} GiB of memory"
        )
