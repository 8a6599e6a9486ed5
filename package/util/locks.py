"""A lock for objects whose compiled code works in arrays of their own."""

import threading


class Lock:
    """Lets one thread in at a time. Unlike the standard one, it can be copied and pickled."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Lock, ()
