# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Runs a bcc program and prints the line protocol, until SIGINT or SIGTERM.

This runs under the system's Python, which has bcc, and needs only the standard library besides.
Each program's header shows how to run it.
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
from each_request import RequestReader
from name_cache import MissReader, NameCacheReader
from program import Program
from reader import AllocationReader, Reader, escape
from summary_counters import SummaryCounters

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_FILE_WRITE_BYTES = 1 << 20  # A write to a file is atomic at any size, unlike one to a pipe.
_ALIVE_SECONDS = 0.25
_READERS: dict[str, type[Reader]] = {
    "io.c": RequestReader,
    "summary.c": SummaryCounters,
    "alloc-btrfs.c": AllocationReader,
    "alloc-ext4.c": AllocationReader,
    "alloc-xfs.c": AllocationReader,
    "names.c": NameCacheReader,
    "names-xfs.c": MissReader,
}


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


def _load(program: Program, macros: dict[str, object]) -> tuple[Any, dict[str, str]]:
    """Return the loaded program, and why each switch of its `fallback` that is off had to be.

    They are switched off in turn. The last form needs no BTF.
    """
    switches = program.header.get("fallback", "").split()
    off: dict[str, str] = {}
    while True:
        with_btf = len(off) < len(switches) if switches else program.uses_btf
        try:
            settings = {switch: int(switch not in off) for switch in switches}
            return program.load({**macros, **settings}, with_btf=with_btf), off
        except kernel.UnusableError as error:
            if len(off) == len(switches):
                raise
            off[switches[len(off)]] = str(error)


class _Tracer:
    """A loaded program, and where its lines go."""

    def __init__(self, program: Program, parameters: dict[str, str], descriptor: int) -> None:
        self._probe = program.header["probe"].encode()
        self._descriptor = descriptor
        self._skipped = 0
        reader = _READERS[program.name]
        self._loaded, switched_off = _load(program, reader.macros(parameters))
        self._lacks = [
            b"missing\t%s\t%s\n" % (key, escape(reason.encode()[:300]))
            for switch, reason in switched_off.items()
            for key in reader.lacks_without.get(switch, ())
        ]
        self._reader = reader(self._loaded, parameters, frozenset(switched_off))
        self._last_read = kernel.now()

    def follow(self, parent: int, count_file: Path | None) -> None:
        """Write `alive` and the reader's lines, each at its period, until stopped or orphaned."""
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)  # They now wait for _wait_for_stop.
        alive, period = b"alive\t%s\n" % self._probe, self._reader.period
        _write(sys.stdout.fileno(), [b"ready\t%d\n" % self._last_read, alive, *self._lacks])
        step, began, elapsed = min(period, _ALIVE_SECONDS), time.monotonic(), 0.0
        while os.getppid() == parent and not _wait_for_stop((began - time.monotonic()) % step):
            before, elapsed = elapsed, time.monotonic() - began
            if elapsed // period > before // period:
                _write(self._descriptor, self._reader.read())
            if elapsed // _ALIVE_SECONDS > before // _ALIVE_SECONDS:
                _write(self._descriptor, [alive, self._skipped_line()])
                if count_file:
                    count_file.write_bytes(self._reader.count())
        _write(self._descriptor, self._reader.close())
        _write(self._descriptor, [self._skipped_line(), self._reader.count()])

    def _skipped_line(self) -> bytes:
        """Return a `lost` line for the events that the kernel has skipped since the last call."""
        since, self._last_read = self._last_read, kernel.now()
        total = kernel.skipped_events(self._loaded, self._reader.essential)
        more, self._skipped = total - self._skipped, total
        if not more:
            return b""
        return b"lost\t%d\t%d\t%s\t%d\n" % (since, self._last_read, self._probe, more)


def main() -> int:
    """Run the command line and return its exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--check", action="store_true", help="print bcc's version if it can run")
    action.add_argument("program", nargs="?", type=Path, help="such as io.c")
    parser.add_argument("values", nargs="*", help="those of the `params` in its header")
    parser.add_argument("--descriptor", type=int, default=1, help="where to write after `ready`")
    parser.add_argument("--count-file", type=Path, help="a file to keep the count of events in")
    arguments, parent = parser.parse_args(), os.getppid()
    try:
        if arguments.check:
            print(kernel.check())
            return 0
        program = Program(arguments.program)
        names = program.header["params"].split()
        if len(names) != len(arguments.values):
            parser.error(f"{program.name} takes {' '.join(names).upper()}")
        values = dict(zip(names, arguments.values))  # noqa: B905 - Python 3.8 has no `strict`.
        tracer = _Tracer(program, values, arguments.descriptor)
        tracer.follow(parent, arguments.count_file)
    except (kernel.UnusableError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
