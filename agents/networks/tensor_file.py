"""Safetensors files that say what they are, and notice damage. Nothing here unpickles."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from osotrio.envs import InputError
from osotrio.util import Array
from osotrio.util.options import check_version

_LENGTH_BYTES = 8  # A file begins with the length of its JSON header.


@dataclasses.dataclass(frozen=True)
class TensorFormat:
    kind: str
    version: int
    """The newest. Every earlier one is read too."""
    max_bytes: int

    def encode(self, tensors: Mapping[str, Array], metadata: Mapping[str, str]) -> bytes:
        """The file's bytes, which are always the same for the same content."""
        dense = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
        labels = {
            "format": f"osotrio-{self.kind}",
            "format_version": str(self.version),
            "sha256": _checksum(dense),
        }
        content = _with_sorted_header(safetensors.numpy.save(dense, {**metadata, **labels}))
        if len(content) > self.max_bytes:
            raise InputError(f"the {self.kind} would be over {self.max_bytes >> 20:,} MiB")
        return content

    def read(self, path: Path) -> tuple[dict[str, Array], dict[str, str], int]:
        """Its tensors, its metadata and its version."""
        if not path.is_file():
            raise InputError(f"there is no {self.kind} file {path}")
        if path.stat().st_size > self.max_bytes:
            raise InputError(
                f"{path} is over {self.max_bytes >> 20:,} MiB, too large a {self.kind}"
            )
        try:
            with safetensors.safe_open(path, framework="numpy") as file:
                metadata = file.metadata() or {}
                version = self._check_labels(path, metadata)
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (safetensors.SafetensorError, OSError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is truncated, damaged or not a safetensors {self.kind} ({error})"
            ) from None
        if _checksum(tensors) != metadata.get("sha256"):
            raise InputError(f"{path} is damaged: its weights do not match their checksum")
        return tensors, metadata, version

    def _check_labels(self, path: Path, metadata: Mapping[str, str]) -> int:
        if metadata.get("format") != f"osotrio-{self.kind}":
            raise InputError(
                f"{path} is a safetensors file, but not an osotrio {self.kind} "
                f"such as a run's {self.kind}.safetensors"
            )
        return check_version(path, metadata.get("format_version"), self.version)


def _checksum(tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def _with_sorted_header(content: bytes) -> bytes:
    """Sort the metadata, which safetensors writes in a different order in each process."""
    length = int.from_bytes(content[:_LENGTH_BYTES], "little")
    end = _LENGTH_BYTES + length
    fields = json.loads(content[_LENGTH_BYTES:end])
    header = json.dumps(fields, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    return content[:_LENGTH_BYTES] + header.ljust(length) + content[end:]
