# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Runs a bcc program and prints the line protocol, until SIGINT or SIGTERM.

    tracer.py --check
    tracer.py io.c DISKS
    tracer.py summary.c DISKS DISK_BYTES

DISKS are numbers, major << 20 | minor, with spaces between. This runs under the system's Python,
which has bcc, and uses nothing else outside the standard library.
"""

from __future__ import annotations

import os
import select
import signal
import stat
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import kernel
from ring import Ring
from sheets import Sheets

__all__ = ["main"]

_STOP = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_FILE_WRITE_BYTES = 1 << 20


def _write(lines: Iterable[bytes]) -> None:
    """Write whole lines, in pieces that the lines of other tracers cannot split."""
    limit = _FILE_WRITE_BYTES if stat.S_ISREG(os.fstat(1).st_mode) else select.PIPE_BUF
    piece = bytearray()
    for line in lines:
        if len(piece) + len(line) > limit:
            _write_all(piece)
        piece += line
    _write_all(piece)


def _write_all(piece: bytearray) -> None:
    while piece:
        del piece[: os.write(1, piece)]


def _follow(program: Any, reader: Ring | Sheets) -> None:
    parent = os.getppid()
    checked, skipped = kernel.now(), 0
    _write([b"ready\t%d\n" % checked])
    while not signal.sigtimedwait(_STOP, reader.period) and os.getppid() == parent:
        _write(reader.read())
        time, total = kernel.now(), kernel.skipped_events(program, "block_rq_issue")
        if total > skipped:
            _write([b"lost\t%d\t%d\tio\t%d\n" % (checked, time, total - skipped)])
        checked, skipped = time, total
    # Detaching takes a while, in which the last requests complete.
    program.detach_tracepoint(b"block:block_rq_issue")
    _write(reader.close())


def _trace(source: Path, disks: list[int], disk_bytes: int | None) -> None:
    each_disk = "".join(f"X({index},{disk})" for index, disk in enumerate(disks))
    defines: dict[str, object] = {"DISKS": len(disks), "FOR_EACH_DISK(X)": each_disk}
    defines.update(Ring.defines() if disk_bytes is None else Sheets.defines(disk_bytes))
    program = kernel.load(source, defines)
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP)
    _follow(program, Ring(program) if disk_bytes is None else Sheets(program, disks, disk_bytes))


def main(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        if arguments == ["--check"]:
            print(kernel.check())
        elif len(arguments) in (2, 3):
            disks = [int(disk) for disk in arguments[1].split()]
            disk_bytes = int(arguments[2]) if arguments[2:] else None
            _trace(Path(arguments[0]).resolve(), disks, disk_bytes)
        else:
            raise kernel.UnusableError(__doc__)
    except (kernel.UnusableError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
