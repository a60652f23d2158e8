# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The scanner's entry point."""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

from ..limits import allow_open_files, yield_to_others
from ..writers import open_for_writing
from .btrfs import BtrfsMapper
from .btrfs_calls import is_btrfs
from .mapper import Mapper
from .walker import TooDeepError, Walker
from .wire import Tag, frame, pack, rows_in
from .workers import widen

_MAX_WORKERS = 8


def main(path: bytes, *, mapped: bool, space: bool, idle: bool, **walking: Any) -> None:
    """Scan `path`, a tree or one file, and write the frames to stdout.

    Extents are read if `mapped`, and the map of the whole file system if `space`. `walking` has
    the rate, max_depth and prefetch of a Walker.
    """
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    gc.disable()  # Nothing here makes cycles, and a collection would walk every name.
    allow_open_files()
    if idle:
        yield_to_others()
    widen(sys.stdout.fileno())
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        try:
            for frames in _scan(os.fsdecode(path), mapped, space, idle, walking):
                output.write(frames)
                output.flush()
        except TooDeepError:
            problem = f"it is deeper than the limit of {walking['max_depth']:,} levels"
            output.write(_json(Tag.ERROR, [problem, "Scan a part of it."]))
        except OSError as error:
            output.write(_json(Tag.ERROR, [error.strerror or str(error), ""]))
        else:
            output.write(frame(Tag.END))


def _scan(
    path: str, mapped: bool, space: bool, idle: bool, walking: dict[str, Any]
) -> Iterator[bytes]:
    only = None
    if mapped and os.path.isfile(path):
        path, only = os.path.split(os.path.realpath(path))
    root = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    system = _system_mapper(root)
    top = os.path.realpath(path).rstrip("/") + "/"
    mounts = {"./" + point[len(top) :] for point in system.mount_points() if point.startswith(top)}
    walker = Walker(
        system if mapped else Mapper(root),
        mounts,
        workers=1 if idle else min(_cores(), _MAX_WORKERS),
        only=only,
        **walking,
    )
    written, written_in_tree = _written_inodes(root), set()
    for frames in walker.frames():
        for entries in rows_in(frames, Tag.ENTRIES) if written else ():
            written_in_tree |= written.intersection(entries[2::4])
        system.observe(frames)
        yield frames
    if mapped:
        yield from system.metadata()
    volume = os.fstatvfs(root)
    facts: dict[str, object] = {"block_bytes": volume.f_frsize, "inodes": volume.f_files}
    if only:
        facts["only_file"] = 1
    if written_in_tree:
        facts["open_for_writing"] = len(written_in_tree)
    if space:
        try:
            for words in system.space():
                yield frame(Tag.SPACE, pack(words))
        except OSError as error:
            facts["space_error"] = error.strerror or str(error)
    yield _json(Tag.FACTS, {**facts, **system.facts()})


def _written_inodes(root: int) -> set[int]:
    """Return the inodes of this file system that programs other than seekscope may write."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            return set(open_for_writing(root, ignored=(os.getpid(), os.getppid())))
    return set()


def _json(tag: bytes, value: object) -> bytes:
    return frame(tag, json.dumps(value).encode())


def _system_mapper(root: int) -> Mapper:
    system = os.uname().sysname
    if system == "Linux" and is_btrfs(root):
        return BtrfsMapper(root)
    try:
        module = importlib.import_module(f"{__package__}.{system.lower()}")
    except ModuleNotFoundError:
        raise OSError(f"there is no scanner for {system}") from None
    mapper: Mapper = getattr(module, f"{system}Mapper")(root)
    return mapper


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
