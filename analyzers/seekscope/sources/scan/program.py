# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running the scanner, here or over ssh, and collecting what it writes."""

import dataclasses
import io
import json
import os
from collections.abc import Callable
from typing import IO, Any

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_DEPTH
from seekscope.base.portable import PortableProgram
from seekscope.portable.scanner.wire import FRAME, Tag

Progress = Callable[[int, int | None], None]

_STATUS_ROW_BYTES = 7 * 8
_TABLES = (Tag.ENTRIES, Tag.NAMES, Tag.STATUS, Tag.EXTENTS, Tag.SPACE)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScanOptions:
    """Where and how gently to scan."""

    host: str | None = None
    rate: int | None = None  # The most files and directories a second.
    idle: bool = False  # One process, at idle I/O priority.
    space: bool = True  # Also map the whole file system's free space and metadata.


@dataclasses.dataclass
class Output:
    """What the scanner wrote: the payloads of each wire.Tag of rows, joined, and its facts."""

    tables: dict[bytes, bytearray]
    facts: dict[str, Any]


def run_scanner(
    path: os.PathLike[str], options: ScanOptions, progress: Progress | None, *, mapped: bool = True
) -> Output:
    """Walk the tree at `path` and return what the scanner wrote. It reads extents if `mapped`."""
    arguments = {
        "path": os.fsencode(path),
        "mapped": mapped,
        "space": mapped and options.space,
        "idle": options.idle,
        "rate": options.rate,
        "max_depth": MAX_DEPTH,
    }
    with PortableProgram("scanner.main", arguments, options.host) as scanner:
        try:
            return read_output(io.BufferedReader(scanner.stdout), printable(path), progress)
        except EOFError:
            raise scanner.failure(f"the scan of {printable(path)}") from None


def read_output(stream: IO[bytes], shown: str, progress: Progress | None) -> Output:
    """Read the frames of a scan of the path `shown`. Raises EOFError if they are cut short."""
    output = Output({tag: bytearray() for tag in _TABLES}, {})
    total = None
    while True:
        tag, length = FRAME.unpack(_read(stream, FRAME.size))
        payload = _read(stream, length)
        if tag in output.tables:
            output.tables[tag] += payload
        elif tag == Tag.TOTAL:
            total = json.loads(payload)
        elif tag == Tag.FACTS:
            output.facts = json.loads(payload)
        elif tag == Tag.ERROR:
            problem, remedy = json.loads(payload)
            raise SeekscopeError(f"cannot scan {shown}: {printable(problem)}", printable(remedy))
        else:
            return output
        if progress and tag == Tag.STATUS:
            progress(len(output.tables[tag]) // _STATUS_ROW_BYTES, total)


def _read(stream: IO[bytes], length: int) -> bytes:
    data = stream.read(length)
    if len(data) < length:
        raise EOFError
    return data
