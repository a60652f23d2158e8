# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Opening whatever the user names: a capture, a spool, another tool's trace, a tree or an image.

Formats are recognised by content. Only blktrace's per-CPU files are grouped by name.
"""

import collections
import contextlib
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, cast

from seekscope.base.directories import spill_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.streams import STDIN, Stream, open_stream
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.capture.reader import MANIFEST_NAME, Capture, open_capture, read_capture
from seekscope.render.console import progress_bar
from seekscope.sources.scan.program import ScanOptions
from seekscope.sources.scan.scan import scan_tree
from seekscope.sources.spool.parser import is_spool, open_spool
from seekscope.sources.traces.importer import import_trace
from seekscope.sources.ufs.scan import command_to_unpack, holds_ufs, scan_image

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")  # The second starts an empty archive.
_PER_CPU_FILE = re.compile(r"(.+)\.blktrace\.(\d{1,5})(?:\.[a-z0-9]+)?")


def checked_path(path: str | os.PathLike[str]) -> Path:
    """Return `path`, unless it is empty: as a Path, that would be the working directory."""
    if not os.fspath(path):
        raise SeekscopeError("a path is empty", "The working directory is '.'.")
    return Path(path)


def open_input(
    path: str | os.PathLike[str], *, columns: str | None = None, brief: bool = False
) -> Capture:
    """Open a capture, a spool or another tool's trace.

    `path` may be compressed, a folder of one trace's files, or "-" for stdin. Naming one of
    blktrace's per-CPU files opens them all. `columns` describes a table, as --columns does.
    If `brief`, another tool's trace is read faster, but its requests may lack process and latency.
    """
    path = checked_path(path)
    if files := _files_of_trace(path):
        name, notices = printable(_trace_name(path)), _missing_cpus(files)
        return import_trace(_open_each(files), name, columns, brief=brief, notices=notices)
    with open_stream(path) as stream:
        if is_stored(stream):
            return open_stored(path, stream)
        return import_trace([stream], stream.name, columns, brief=brief)


@contextlib.contextmanager
def open_inputs(
    paths: Sequence[str | os.PathLike[str]], *, columns: str | None = None, brief: bool = False
) -> Iterator[list[Capture]]:
    """Open each of `paths` as `open_input` does. The files of a per-CPU set give one capture."""
    opened_sets = set()
    with contextlib.ExitStack() as stack:
        captures = []
        for path in map(Path, paths):
            name = _trace_name(path)
            if name not in opened_sets:
                captures.append(stack.enter_context(open_input(path, columns=columns, brief=brief)))
            if name != path:
                opened_sets.add(name)
        yield captures


def open_tree(
    path: Path,
    options: ScanOptions | None = None,
    *,
    partition: str | None = None,
    quiet: bool = False,
) -> Capture:
    """Scan a directory, a UFS image or any other file, or open a scan that was saved.

    A terminal shows the progress, unless `quiet`.
    """
    on_host = options is not None and options.host is not None
    ordinary = not on_host and partition is None and path.is_file() and not holds_ufs(path)
    if ordinary and _starts_as_stored(path):
        return open_input(path)
    if on_host or ordinary or path.is_dir() or not path.exists():
        if partition is not None:
            raise SeekscopeError("--partition is for a local image or device", "Leave it out.")
        with contextlib.nullcontext() if quiet else progress_bar("Scanning") as progress:
            capture = scan_tree(path, options, progress=progress)
        if ordinary:
            _warn_if_it_may_be_an_image(capture, path)
        return capture
    return scan_image(path, partition=partition)


def _warn_if_it_may_be_an_image(capture: Capture, path: Path) -> None:
    """Say that the file was scored, if the user may have meant a file system inside it."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        if command := command_to_unpack(file.read(8)):
            capture.manifest.warn(
                NoticeCode.OTHER,
                "This is the layout of the file itself. To score a UFS file system inside it, "
                f"make a raw image with `{command}`.",
            )


def _starts_as_stored(path: Path) -> bool:
    """Return whether a file is a capture or a spool. Any other zip file is just a file."""
    with contextlib.suppress(SeekscopeError), open_stream(path) as stream:
        if not is_stored(stream):
            return False
        return not zipfile.is_zipfile(path) or zipfile.Path(path, MANIFEST_NAME).exists()
    return False


def open_tree_or_input(path: Path) -> Capture:
    """Scan a directory or a UFS image, or open anything that `open_input` does."""
    if path.is_dir():
        return open_tree(path.resolve())
    if holds_ufs(path):
        return scan_image(path)
    try:
        return open_input(path)
    except SeekscopeError as error:
        if not path.is_file() or _starts_as_stored(path):
            raise
        remedy = f"{error.remedy} For the file's own layout, name its directory.".strip()
        raise SeekscopeError(error.problem, remedy) from error


def is_stored(stream: Stream) -> bool:
    """Return whether `stream` is in one of seekscope's own formats: a capture or a spool."""
    return stream.head.startswith(_ZIP_MAGIC) or is_spool(stream.head)


def open_stored(path: Path, stream: Stream) -> Capture:
    """Open the capture or the spool that `stream` reads from `path`."""
    if is_spool(stream.head):
        return open_spool(stream.buffered(), stream.name)
    if path != STDIN and path.is_file() and not stream.compressed:
        return open_capture(path)
    # A zip file is read from its end, so a pipe needs a copy. The capture closes it.
    copy = cast(BinaryIO, tempfile.TemporaryFile(dir=spill_directory()))  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    return read_capture(copy, stream.name)


def _trace_name(path: Path) -> Path:
    """Return sda.blktrace.* for a per-CPU file such as sda.blktrace.0, and any other path as is."""
    match = _PER_CPU_FILE.fullmatch(path.name)
    return path.with_name(f"{match[1]}.blktrace.*") if match else path


def _files_of_trace(path: Path) -> list[Path]:
    """Return the files of a folder or of a per-CPU set, or [] if `path` is a single input."""
    if path != STDIN and path.is_dir():
        files = sorted(entry for entry in path.iterdir() if entry.is_file())
        if not files:
            raise SeekscopeError(
                f"{printable(path)} holds no block trace",
                "To score the tree in it, use `seekscope score`.",
            )
        return files
    # Like blkparse, take "sda" for sda.blktrace.0 and its siblings.
    wanted = _trace_name(path if path.exists() else Path(f"{path}.blktrace.0"))
    if wanted == path or path == STDIN or not path.parent.is_dir():
        return []
    return sorted(entry for entry in path.parent.iterdir() if _trace_name(entry) == wanted)


def _missing_cpus(files: Sequence[Path]) -> Iterator[Notice]:
    """Yield a notice for each per-CPU set whose numbers have a gap. A missing last one has none.

    Refuse two files of one CPU, such as a file and its compressed copy.
    """
    sets = collections.defaultdict[str, dict[int, str]](dict)
    for match in filter(None, (_PER_CPU_FILE.fullmatch(file.name) for file in files)):
        if (other := sets[match[1]].setdefault(int(match[2]), match[0])) != match[0]:
            raise SeekscopeError(
                f"{printable(other)} and {printable(match[0])} are both the trace of one CPU",
                "Move one of them to another directory, or its requests would count twice.",
            )
    for disk, cpus in sets.items():
        if missing := sorted(set(range(max(cpus))) - cpus.keys()):
            name = printable(f"{disk}.blktrace.{missing[0]}")
            more = f", and {len(missing) - 1} more" if missing[1:] else ""
            yield Notice(
                NoticeCode.FILE_MISSING,
                f"There is no {name}{more}, so some requests are missing. If that CPU was "
                "offline, make an empty file of that name.",
            )


def _open_each(files: Sequence[Path]) -> Iterator[Stream]:
    for file in files:
        with open_stream(file) as stream:
            yield stream
