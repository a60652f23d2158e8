# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running zdb, here or over ssh, and reading its lines as they come."""

import contextlib
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.programs import Program
from seekscope.filesystems.zfs import VDEV_BYTES

_OBJECT = re.compile(rb" *(\d+) +\d+ +\d+ +\d+ +\d+ +\d+ +\d+ +([\d.]+)  \w")
_ATTRIBUTE = re.compile(rb"\t(size|links|mode)\t(\d+)\n")
_ENTRY = re.compile(rb"\t\t(.+) = (\d+) \(type: ([\w ]+)\)\n", re.DOTALL)
_BLOCK = re.compile(rb" *([0-9a-f]+) +L([0-9a-f]) +(?=DVA|EMBEDDED)")
_POINTER = re.compile(
    rb"DVA\[0\]=<(\d+):(\w+):(\w+)>.* (gang|contiguous) .*size=\w+L/(\w+)P birth=(\d+)L"
)
_POINTERS = (b"DVA", b"HOLE", b"EMBEDDED")
_HEADING = b"    Object  lvl"


class Block(NamedTuple):
    """The first copy of a block."""

    logical: int
    level: int
    offset: int | None  # None if it is embedded in its pointer.
    length: int  # On its vdev, with any parity.
    stored: int  # After compression, and without parity.
    birth: int  # Its transaction group.
    is_gang: bool  # It is only a header, which points to the real blocks.


class DirectoryEntry(NamedTuple):
    """A name in a directory."""

    name: bytes
    ino: int
    type: bytes  # "Regular File", "Directory", "Symbolic Link"...


@dataclass
class Header:
    """What comes before an object's entries and blocks."""

    ino: int
    has_holes: bool
    size: int = 0
    links: int = 0
    mode: int = 0


def run_zdb(arguments: Sequence[str], host: str | None) -> Iterator[bytes]:
    """Yield the lines that zdb prints, with exact numbers."""
    script = 'PATH=$PATH:/usr/sbin:/sbin; ulimit -c 0; exec zdb -P "$@"'
    with Program(["sh", "-c", script, "sh", *arguments], host, as_root=True) as program:
        yield from io.BufferedReader(program.stdout)
        # It also fails if an object has gone since it was listed, and then says so.
        if program.wait() and "dmu_object_info" not in program.last_complaint():
            raise program.failure("zdb")


@contextlib.contextmanager
def parsing() -> Iterator[None]:
    """Turn a number that does not parse or fit, or a line out of its place, into one error."""
    try:
        yield
    except (ValueError, OverflowError, IndexError, pl.exceptions.PolarsError) as error:
        raise SeekscopeError(
            "zdb printed a line that cannot be read",
            "Try again. If it recurs, report it with the output of `zfs version`.",
        ) from error


def read_objects(lines: Iterable[bytes]) -> Iterator[Header | DirectoryEntry | Block]:
    """Yield each object of `zdb -ddddd -bbbbbb -P`: its header, its entries, and then its blocks.

    A header is complete by the time that anything else is yielded.
    """
    with parsing():
        yield from _objects(lines)


def _objects(lines: Iterable[bytes]) -> Iterator[Header | DirectoryEntry | Block]:
    header, follows_heading, pending = None, False, b""
    for line in lines:
        if pending or (line.startswith(b"\t\t") and header and header.mode >> 12 == 4):
            pending = _continued(pending, line)
            if match := _ENTRY.fullmatch(pending):
                yield DirectoryEntry(match[1], int(match[2]), match[3])
                pending = b""
        elif follows_heading and (match := _OBJECT.match(line)):
            yield (header := Header(int(match[1]), float(match[2]) < 100))
        elif header and (match := _ATTRIBUTE.fullmatch(line)):
            setattr(header, match[1].decode(), int(match[2], 8 if match[1] == b"mode" else 10))
        elif match := _BLOCK.match(line):
            yield parse_block(line, int(match[1], 16), int(match[2], 16))
        follows_heading = line.startswith(_HEADING)
        pending = b"" if follows_heading else pending


def _continued(pending: bytes, line: bytes) -> bytes:
    """Return what may be the start of an entry whose name has a newline."""
    # The statistics of a large directory are indented like its entries, and end with a blank line.
    if line.startswith(b"\t\t"):
        return line
    return b"" if len(pending) > 1024 else pending + line


@parsing()
def read_gangs(
    pool: str, gangs: Sequence[Block], header_bytes: int, host: str | None
) -> list[list[Block]]:
    """Return the blocks that each of these gang headers points to."""
    places = (divmod(gang.offset or 0, VDEV_BYTES) for gang in gangs)
    reads = (f"{vdev}:{at:x}:{header_bytes:x}:g" for vdev, at in places)
    lines = [line for line in run_zdb(["-R", pool, *reads], host) if line.startswith(_POINTERS)]
    each, members = len(lines) // len(gangs), []
    for index, gang in enumerate(gangs):
        # An older header has three pointers, and what follows them means nothing.
        blocks, missing = [], gang.stored
        for line in lines[index * each : (index + 1) * each]:
            if missing > 0 and (block := parse_block(line, gang.logical, gang.level)).stored:
                blocks.append(block)
                missing -= block.stored
        members.append(blocks)
    return members


def parse_block(line: bytes, logical: int, level: int) -> Block:
    """Return the block of a line that has a block pointer."""
    if not (match := _POINTER.search(line)):
        return Block(logical, level, None, 0, 0, 0, is_gang=False)
    offset = int(match[1]) * VDEV_BYTES + int(match[2], 16)
    length, stored = int(match[3], 16), int(match[5], 16)
    return Block(logical, level, offset, length, stored, int(match[6]), match[4] == b"gang")
