# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The displays of `top`: a screen, lines of text or lines of JSON."""

import contextlib
import datetime
import os
import select
import termios
import tty
from collections.abc import Callable, Iterator

import msgspec
from rich.live import Live

from seekscope.capture.manifest import Manifest
from seekscope.disk.models import DiskModel
from seekscope.monitor.interval import Interval
from seekscope.monitor.top_screen import Top
from seekscope.monitor.top_tables import View
from seekscope.render.console import announce_new, print_json, results

# Shows one second, and returns whether the user wants more.
Show = Callable[[Manifest, Interval], bool]

_HEADINGS = ("requests", "seeks", "modelled_ms", "inodes", "misses", "nfs_calls", "lost")


@contextlib.contextmanager
def display(manifest: Manifest, model: DiskModel, view: View, *, as_json: bool) -> Iterator[Show]:
    """Yield the display that suits stdout. Ctrl-C ends the block quietly."""
    console = results()
    with contextlib.suppress(KeyboardInterrupt):
        if as_json:
            yield lambda manifest, interval: _print_json(manifest, model, interval)
        elif console.is_terminal and not console.is_dumb_terminal:
            with _screen(Top(manifest, model, view)) as show:
                yield show
        else:
            yield _Lines()


@contextlib.contextmanager
def _screen(top: Top) -> Iterator[Show]:
    console = results()
    try:
        with _keys() as typed, Live(top, console=console, screen=True, auto_refresh=False) as live:

            def show(manifest: Manifest, interval: Interval) -> bool:
                top.add(manifest, interval)
                keys = typed().decode("ascii", "ignore").lower()
                for key in keys:
                    top.press(key)
                live.refresh()
                return "q" not in keys

            live.refresh()
            yield show
    finally:
        console.print(top)  # The last picture stays, to be read or copied.


@contextlib.contextmanager
def _keys() -> Iterator[Callable[[], bytes]]:
    """Yield a function that returns what has been typed, with no Enter needed."""
    if not os.isatty(0):
        yield bytes
        return
    saved = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield lambda: os.read(0, 1024) if select.select([0], [], [], 0)[0] else b""
    finally:
        with contextlib.suppress(termios.error):  # The terminal may have hung up.
            termios.tcsetattr(0, termios.TCSAFLUSH, saved)


def _print_json(manifest: Manifest, model: DiskModel, interval: Interval) -> bool:
    document = {
        "schema": 1,
        "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "model": model.document(),
        **msgspec.structs.asdict(interval),
        "not_recorded": manifest.not_recorded,
        "warnings": manifest.warnings,
        "notices": manifest.notices,
        "complete": manifest.complete,
    }
    print_json(document, one_line=True)
    return True


class _Lines:
    """Columns for a log or for awk. A dash stands for what is unknown."""

    def __init__(self) -> None:
        self._warnings: list[str] = []
        self._print("time", _HEADINGS)

    def __call__(self, manifest: Manifest, interval: Interval) -> bool:
        announce_new(manifest.warnings, self._warnings)
        self._warnings = manifest.warnings
        io, alloc, names, rpcs = interval.io, interval.alloc, interval.names, interval.rpcs
        figures = (
            io and io.requests,
            io and io.seeks,
            io and round(io.modelled_seconds * 1000),
            alloc and alloc.inodes,
            names and names.misses,
            None if rpcs is None else sum(rpcs.values()),
            interval.lost_events,
        )
        self._print(f"{datetime.datetime.now():%T}", figures)
        return True

    @staticmethod
    def _print(time: str, cells: tuple[object, ...]) -> None:
        columns = (
            str("-" if cell is None else cell).rjust(max(len(heading), 8))
            for heading, cell in zip(_HEADINGS, cells, strict=True)
        )
        print(time.ljust(8), *columns, flush=True)
