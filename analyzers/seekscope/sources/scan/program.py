# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running the scanner, here or over ssh, and collecting what it writes."""

import dataclasses
import io
import json
import os
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_DEPTH
from seekscope.base.portable import PortableProgram
from seekscope.capture.addresses import Integers
from seekscope.portable.scanner.wire import FRAME, WORDS_PER_ROW, Tag

Progress = Callable[[int, int | None], None]  # Takes the entries done, and the total if known.

_STATUS_ROW_BYTES = 8 * WORDS_PER_ROW[Tag.STATUS]


@dataclasses.dataclass(frozen=True, kw_only=True)
class ScanOptions:
    """Where and how gently to scan."""

    host: str | None = None
    rate: int | None = None  # The most files and directories a second.
    idle: bool = False  # One process, at idle I/O priority.
    prefetch: bool = False  # Keep several reads in flight.
    as_root: bool = False  # On a host, through sudo or doas if they need no password.
    space: bool = True  # Also map the whole file system's free space and metadata.


@dataclasses.dataclass
class ScannerOutput:
    """What the scanner wrote: the bytes of each table, by its wire.Tag, and its facts."""

    tables: dict[bytes, bytearray]
    facts: dict[str, Any]

    def take_columns(self, tag: bytes) -> Integers:
        """Return the columns of a table, and forget its bytes, which can be large."""
        return np.frombuffer(self.tables.pop(tag), "<i8").reshape(-1, WORDS_PER_ROW[tag]).T


def run_scanner(
    path: os.PathLike[str], options: ScanOptions, progress: Progress | None, *, mapped: bool = True
) -> ScannerOutput:
    """Walk the tree at `path` and return what the scanner wrote. It reads extents if `mapped`."""
    arguments = {
        "path": os.fsencode(path),
        "mapped": mapped,
        "space": mapped and options.space,
        "idle": options.idle,
        "rate": options.rate,
        "prefetch": options.prefetch,
        "max_depth": MAX_DEPTH,
    }
    with PortableProgram(
        "scanner.main", arguments, options.host, as_root=options.as_root
    ) as scanner:
        try:
            return read_output(io.BufferedReader(scanner.stdout), printable(path), progress)
        except EOFError:
            raise scanner.failure(f"the scan of {printable(path)}") from None


def read_output(stream: IO[bytes], name: str, progress: Progress | None) -> ScannerOutput:
    """Read the frames of the scan of `name`. Raise EOFError if they are cut short."""
    output = ScannerOutput({tag: bytearray() for tag in (Tag.NAMES, *WORDS_PER_ROW)}, {})
    total = None
    while True:
        tag, length = FRAME.unpack(_read_exactly(stream, FRAME.size))
        payload = _read_exactly(stream, length)
        if tag in output.tables:
            output.tables[tag] += payload
        elif tag == Tag.TOTAL:
            total = json.loads(payload)
        elif tag == Tag.FACTS:
            output.facts = json.loads(payload)
        elif tag == Tag.ERROR:
            problem, remedy = json.loads(payload)
            raise SeekscopeError(f"cannot scan {name}: {printable(problem)}", printable(remedy))
        else:  # Tag.END
            return output
        if progress and tag == Tag.STATUS:
            progress(len(output.tables[tag]) // _STATUS_ROW_BYTES, total)


def _read_exactly(stream: IO[bytes], length: int) -> bytes:
    data = stream.read(length)
    if len(data) < length:
        raise EOFError
    return data
