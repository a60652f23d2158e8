# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The two output streams: results on stdout, progress and notices on stderr."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from seekscope.base.errors import SeekscopeError
from seekscope.base.output import output_file


def _console(*, stderr: bool) -> Console:
    # Markup is off because file names reach every view. Style with rich.text.Text instead.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def results() -> Console:
    """Return a console on stdout."""
    return _console(stderr=False)


def notice(message: str) -> None:
    """Tell the user something on stderr."""
    print(message, file=sys.stderr, flush=True)


def agreed(question: str) -> bool:
    """Ask on the terminal, and return whether the answer was yes."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        notice("")
        raise SeekscopeError("nobody answered, so nothing was changed", "Pass --yes in a script.")
    return answer.strip().lower() in ("y", "yes")


def print_json(document: object, *, one_line: bool = False) -> None:
    """Print dicts, dataclasses or msgspec structs as JSON. NaN and infinity become null."""
    text = msgspec.json.format(msgspec.json.encode(document), indent=-1 if one_line else 2)
    sys.stdout.buffer.write(text + b"\n")  # JSON is UTF-8 in every locale.
    sys.stdout.buffer.flush()


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield a function of (done, total or None) that draws a bar if stderr is a terminal."""
    console = _console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.completed:,}"),
        TimeElapsedColumn(),
    )
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def save_json(document: object, path: Path, *, force: bool) -> None:
    """Write what --json would print."""
    with output_file(path, force=force) as file:
        file.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def announce_new(warnings: Sequence[str], known: Sequence[str]) -> None:
    """Print on stderr those of `warnings` that are not among the `known` ones."""
    for warning in warnings:
        if warning not in known:
            notice(warning)
