# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Opening an INPUT, whatever it is: a capture, a spool, or another tool's trace."""

import contextlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, cast

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.streams import Stream, unpacked
from seekscope.capture.reader import Capture, open_capture, read_capture
from seekscope.render.console import progress_bar
from seekscope.sources.scan.scan import scan_tree
from seekscope.sources.spool.convert import is_spool, open_spool
from seekscope.sources.traces.importer import import_trace
from seekscope.sources.ufs.image import DamageError, open_image
from seekscope.sources.ufs.partitions import partitions
from seekscope.sources.ufs.scan import scan_image
from seekscope.sources.ufs.superblock import find_superblock

_STDIN = Path("-")
_PER_CPU = re.compile(r"(.+)\.blktrace\.\d+(?:\.[a-z0-9]+)?")


def open_input(
    path: str | os.PathLike[str], *, columns: str | None = None, brief: bool = False
) -> Capture:
    """Open a capture, a spool or another tool's trace, recognised by its content.

    `path` may be packed, a folder of one trace's files, or "-" for stdin. One of blktrace's
    per-CPU files stands for its whole set. `columns` describes a table, as --columns does.
    If `brief`, another tool's trace is read faster, but its requests have no process or latency.
    """
    path = Path(path)
    if files := _files_of_trace(path):
        name = printable(_identity(path))
        return import_trace(_streams(files), name, columns, brief=brief)
    with _stream(path) as stream:
        if stream.head.startswith(b"PK"):
            return _open_zip(path, stream)
        if is_spool(stream.head):
            return open_spool(stream.buffered(), stream.name)
        return import_trace([stream], stream.name, columns, brief=brief)


@contextlib.contextmanager
def open_inputs(
    paths: Sequence[str | os.PathLike[str]], *, columns: str | None = None, brief: bool = False
) -> Iterator[list[Capture]]:
    """Open each of `paths` as `open_input` does. The files of a per-CPU set give one capture."""
    sets = set()
    with contextlib.ExitStack() as stack:
        captures = []
        for path in map(Path, paths):
            if _identity(path) not in sets:
                captures.append(stack.enter_context(open_input(path, columns=columns, brief=brief)))
            if _identity(path) != path:
                sets.add(_identity(path))
        yield captures


def _identity(path: Path) -> Path:
    """blktrace's own name for the set that `path` belongs to, or else `path`."""
    match = _PER_CPU.fullmatch(path.name)
    return path.with_name(f"{match[1]}.blktrace.*") if match else path


def _files_of_trace(path: Path) -> list[Path]:
    if path != _STDIN and path.is_dir():
        files = sorted(entry for entry in path.iterdir() if entry.is_file())
        if not files:
            raise SeekscopeError(
                f"{printable(path)} holds no block trace",
                "To score the tree in it, use `seekscope score`.",
            )
        return files
    # Like blkparse, take "sda" for sda.blktrace.0 and its siblings.
    wanted = _identity(path if path.exists() else Path(f"{path}.blktrace.0"))
    if wanted == path or path == _STDIN or not path.parent.is_dir():
        return []
    return sorted(entry for entry in path.parent.iterdir() if _identity(entry) == wanted)


def _streams(files: Sequence[Path]) -> Iterator[Stream]:
    for file in files:
        with _stream(file) as stream:
            yield stream


@contextlib.contextmanager
def _stream(path: Path) -> Iterator[Stream]:
    if path == _STDIN:
        if sys.stdin.isatty():
            raise SeekscopeError("stdin is a terminal", "Pipe a trace in, or name a file.")
        yield unpacked(sys.stdin.buffer, "stdin")
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise SeekscopeError(f"cannot read {printable(path)}: {error.strerror}") from error
    with file:
        yield unpacked(file, printable(path))


def _open_zip(path: Path, stream: Stream) -> Capture:
    if path != _STDIN and path.is_file() and not stream.packed:
        return open_capture(path)
    copy = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115 - the capture closes it.
    shutil.copyfileobj(stream, copy)
    return read_capture(copy, stream.name)


def open_subject(path: Path) -> Capture:
    """Scan a directory or a UFS image, or open any other input."""
    if path.is_dir():
        with progress_bar("Scanning") as progress:
            return scan_tree(path.resolve(), progress=progress)
    return scan_image(path) if _holds_ufs(path) else open_input(path)


def _holds_ufs(path: Path) -> bool:
    if not (path.is_file() or path.is_block_device() or path.is_char_device()):
        return False
    try:
        with open_image(path) as disk:
            return any(map(find_superblock, [disk, *partitions(disk).values()]))
    except (SeekscopeError, DamageError):
        return False
