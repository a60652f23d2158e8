# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Runs a bcc program and prints the line protocol, until SIGINT or SIGTERM.

This runs under the system's Python, which has bcc, and needs only the standard library besides.

    python3 tracer.py io.c $((MAJOR << 20 | MINOR))
"""

from __future__ import annotations

import argparse
import os
import select
import signal
import stat
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import kernel
from ring import Ring
from summary_counters import SummaryCounters

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_FILE_WRITE_BYTES = 1 << 20  # A write to a file is atomic at any size, unlike one to a pipe.
_ALIVE = b"alive\tio\n"
_ALIVE_SECONDS = 0.25


def _write(descriptor: int, lines: Iterable[bytes]) -> None:
    """Write whole lines, in atomic writes, as other tracers write to the same spool."""
    limit = _FILE_WRITE_BYTES if stat.S_ISREG(os.fstat(descriptor).st_mode) else select.PIPE_BUF
    piece = bytearray()
    for line in lines:
        if len(piece) + len(line) > limit:
            _write_all(descriptor, piece)
        piece += line
    _write_all(descriptor, piece)


def _write_all(descriptor: int, piece: bytearray) -> None:
    """Write `piece`, and leave it empty."""
    while piece:
        del piece[: os.write(descriptor, piece)]


def _wait_for_stop(seconds: float) -> bool:
    """Return whether a signal to stop arrives within `seconds`."""
    # If the process is suspended past the timeout, Python returns garbage in place of None.
    received = signal.sigtimedwait(_STOP_SIGNALS, seconds)
    return received is not None and received.si_signo in _STOP_SIGNALS


def _follow(program: Any, reader: Ring | SummaryCounters, descriptor: int, parent: int) -> None:
    """Write `alive` and the reader's lines, each at its period, until stopped or orphaned."""
    last_read, skipped, began = kernel.now(), 0, time.monotonic()
    _write(sys.stdout.fileno(), [b"ready\t%d\n" % last_read, _ALIVE])
    step, elapsed = min(reader.period, _ALIVE_SECONDS), 0.0
    while os.getppid() == parent:
        until_next_step = (began - time.monotonic()) % step
        if _wait_for_stop(until_next_step):
            break
        before, elapsed = elapsed, time.monotonic() - began
        alive_is_due = elapsed // _ALIVE_SECONDS > before // _ALIVE_SECONDS
        read_is_due = elapsed // reader.period > before // reader.period
        if alive_is_due:
            _write(descriptor, [_ALIVE])
        if read_is_due:
            _write(descriptor, reader.read())
            now, total = kernel.now(), kernel.skipped_events(program, "block_rq_issue")
            if total > skipped:
                _write(descriptor, [b"lost\t%d\t%d\tio\t%d\n" % (last_read, now, total - skipped)])
            last_read, skipped = now, total
    # Detaching takes a while, in which the last requests complete.
    program.detach_tracepoint(b"block:block_rq_issue")
    _write(descriptor, reader.close())


def _trace(source: Path, disks: list[int], disk_bytes: int | None, descriptor: int) -> None:
    """Load `source` and follow it. `disk_bytes` is given for summary.c, and only for that."""
    parent = os.getppid()
    each_disk = "".join(f"X({index},{disk})" for index, disk in enumerate(disks))
    defines: dict[str, object] = {"DISKS": len(disks), "FOR_EACH_DISK(X)": each_disk}
    defines.update(
        Ring.defines(disks) if disk_bytes is None else SummaryCounters.defines(disk_bytes)
    )
    program = kernel.load(source, defines)
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)  # They now wait for _wait_for_stop.
    reader = Ring(program) if disk_bytes is None else SummaryCounters(program, disks, disk_bytes)
    _follow(program, reader, descriptor, parent)


def main() -> int:
    """Run the command line and return its exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--check", action="store_true", help="print bcc's version if it can run")
    action.add_argument("program", nargs="?", type=Path, help="io.c or summary.c")
    parser.add_argument("disks", nargs="?", default="", help="disk numbers, separated by spaces")
    parser.add_argument(
        "disk_bytes", nargs="?", type=int, help="summary.c: the largest disk's size"
    )
    parser.add_argument("--descriptor", type=int, default=1, help="where to write after `ready`")
    arguments = parser.parse_args()
    try:
        if arguments.check:
            print(kernel.check())
        else:
            disks = [int(disk) for disk in arguments.disks.split()]
            _trace(arguments.program.resolve(), disks, arguments.disk_bytes, arguments.descriptor)
    except (kernel.UnusableError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
