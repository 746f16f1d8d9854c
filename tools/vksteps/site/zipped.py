"""Write a ZIP file from members that were compressed earlier, which `zipfile` cannot do."""

from collections.abc import Mapping
from dataclasses import dataclass
import struct
from zipfile import ZIP_DEFLATED, ZIP_STORED
import zlib

_VERSION, _UTF8_NAMES, _MIDNIGHT, _NEW_YEAR_1980 = 20, 0x800, 0, 0x21


@dataclass(frozen=True)
class Member:
    method: int
    checksum: int
    size: int  # before compression
    data: bytes


def stored(data: bytes) -> Member:
    return Member(ZIP_STORED, zlib.crc32(data), len(data), data)


def deflated(data: bytes) -> Member:
    return Member(ZIP_DEFLATED, zlib.crc32(data), len(data), zlib.compress(data, wbits=-15))


def archive(members: Mapping[str, Member]) -> bytes:
    """Each member after its local header, then the central directory, then that one's end."""
    body, directory, offset = [], b"", 0
    for name, member in members.items():
        path, sizes = name.encode(), (len(member.data), member.size)
        kind = _VERSION, _UTF8_NAMES, member.method, _MIDNIGHT, _NEW_YEAR_1980
        facts = struct.pack("<5H3IH2x", *kind, member.checksum, *sizes, len(path))
        body += [header := b"PK\3\4" + facts + path, member.data]
        directory += struct.pack("<4sH26s10xI", b"PK\1\2", _VERSION, facts, offset) + path
        offset += len(header) + len(member.data)
    end = struct.pack("<4s4x2H2I2x", b"PK\5\6", len(members), len(members), len(directory), offset)
    return b"".join([*body, directory, end])
