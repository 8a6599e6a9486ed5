"""What the folders of runs, sweeps and tournaments share."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from osotrio.util.errors import InputError, quote
from osotrio.util.files import (
    MAX_JSON_BYTES,
    UNSUPPORTED,
    read_versioned_json,
    temporary_path,
    write_atomically,
)

DEFAULT_PARENT = Path("runs")
LOCK_NAMES = (".lock", ".soft-lock")

_FINGERPRINTS_VERSION = 1
_FINGERPRINTS_KEPT = 8
_SOFT_LOCK_SECONDS = 0.5  # A first try only clears the lock of a dead process on this machine.


class Entry:
    """A folder's attribute that is the path of this name in it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, folder: "WorkFolder", owner: type) -> Path:
        return folder.path / self._name


class WorkFolder:
    """Holds one piece of resumable work: first its settings, and at the end its results."""

    kind: ClassVar[str]
    settings: Entry
    fingerprints = Entry("fingerprints.json")
    format_version: ClassVar[int]

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()

    @classmethod
    def chosen(cls, out: Path | None, resume: Path | None) -> Path | None:
        """The one folder that `out` and `resume` name, if either is given."""
        if out and resume and out.expanduser().resolve() != resume.expanduser().resolve():
            raise InputError(
                f"a resumed {cls.kind} stays in its folder: give resume or out, not both"
            )
        return resume or out

    def require_usable(self) -> None:
        """Refuse a folder that holds anything else. A process that died early leaves some files."""
        leftovers = {self.path / name for name in LOCK_NAMES} | {self.fingerprints}
        leftovers |= set(map(temporary_path, (self.settings, self.fingerprints)))
        is_unused = self.path.is_dir() and set(self.path.iterdir()) <= leftovers
        if self.path.exists() and not is_unused and not self.settings.exists():
            raise InputError(
                f"{self.path} is neither empty nor a {self.kind}'s: choose another folder"
            )

    def holds_other(self, name: str, stored: object, wanted: object) -> InputError:
        return InputError(
            f"{self.path} holds a {self.kind} with {name} {quote(stored)}, not {quote(wanted)}: "
            "choose another folder, or resume this one as it is"
        )

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Create the folder if need be, and keep other processes out. A dead one holds no lock."""
        import filelock  # Slow to import, and the environments never need it.

        self.path.mkdir(parents=True, exist_ok=True)
        lock, soft_lock = (self.path / name for name in LOCK_NAMES)
        try:
            try:
                held = filelock.FileLock(lock, fallback_to_soft=False).acquire(blocking=False)
            except OSError as error:
                if error.errno not in UNSUPPORTED:
                    raise
                held = filelock.SoftFileLock(soft_lock).acquire(timeout=_SOFT_LOCK_SECONDS)
        except filelock.Timeout:
            way = f"; if it has died, delete {soft_lock}" if soft_lock.exists() else ""
            raise InputError(
                f"another process is at work on the {self.kind} in {self.path}{way}"
            ) from None
        with held:
            self.require_usable()
            yield

    @contextlib.contextmanager
    def pinned(self, fingerprint: Callable[[], Mapping[str, str]]) -> Iterator[None]:
        """Refuse whatever has changed, under the same name, since the work here began.

        An agent may change by playing, as one that counts its calls does. So what it has become
        at the end of this work counts as the same agent too.
        """
        known: dict[str, list[str]] = {}
        if self.fingerprints.exists() and self.settings.exists():
            stored = read_versioned_json(self.fingerprints, "fingerprint", _FINGERPRINTS_VERSION)
            try:
                known = {name: list(each) for name, each in stored["fingerprints"].items()}
            except (KeyError, AttributeError, TypeError):
                raise InputError(f"{self.fingerprints} is damaged: it lists none") from None

        def remember(found: Mapping[str, str]) -> None:
            for name, digest in found.items():
                first, *later = dict.fromkeys([*known.get(name, []), digest])
                known[name] = [first, *later[-_FINGERPRINTS_KEPT:]]
            if found:
                content = {"format_version": _FINGERPRINTS_VERSION, "fingerprints": known}
                write_atomically(self.fingerprints, json.dumps(content, indent=2).encode())

        for name, digest in (found := fingerprint()).items():
            if digest not in known.get(name, [digest]):
                raise InputError(
                    f"{name} has changed since the {self.kind} in {self.path} began, in its code, "
                    "weights or arguments: give the same as then, or choose another folder"
                )
        remember(found)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # It would hide the error that ended the work.
                remember(fingerprint())

    def read_settings(self) -> dict[str, Any]:
        return read_versioned_json(self.settings, self.kind, self.format_version)

    def write_settings(self, values: Mapping[str, Any]) -> None:
        content = json.dumps({"format_version": self.format_version, **values}, indent=2).encode()
        if len(content) > MAX_JSON_BYTES:
            raise InputError(f"this {self.kind}'s settings are over 1 MiB: give shorter names")
        write_atomically(self.settings, content)

    def write_results(self, as_json: str, as_csv: str, as_png: bytes) -> None:
        write_atomically(self.path / "results.json", as_json.encode())
        write_atomically(self.path / "results.csv", as_csv.encode(errors="replace"))
        write_atomically(self.path / "results.png", as_png)


def create_numbered(stem: str) -> Path:
    """Create the first free `runs/STEM-N`. That is atomic, so no two processes get the same."""
    DEFAULT_PARENT.mkdir(exist_ok=True)
    numbers = itertools.count(1)
    while True:
        path = DEFAULT_PARENT / f"{stem}-{next(numbers)}"
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            return path
