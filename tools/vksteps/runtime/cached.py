"""Keep a value in a file, with a checksum, so that a damaged one is made again."""

from contextlib import suppress
import hashlib
from pathlib import Path
import pickle
from typing import Any

from vksteps.files import replacing


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def digest_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def save(path: Path, key: str, value: object) -> None:
    """A cache that cannot be written only costs time."""
    data = pickle.dumps(value)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:  # another process may be reading it
            scratch.write_bytes(data + _checksum(key, data))


def load(path: Path, key: str) -> Any:
    """What was saved under this key; a LookupError if it is missing, another's, or damaged."""
    with suppress(OSError):
        saved = memoryview(path.read_bytes())  # so that slicing copies nothing
        if saved[-32:] == _checksum(key, saved[:-32]):
            return pickle.loads(saved[:-32])
    raise LookupError(path)


def _checksum(key: str, data: bytes | memoryview) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(data)
    return checksum.digest()  # 32 bytes
