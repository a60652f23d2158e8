# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Bringing inodes and directories into the cache, several at once, just before they are visited.

No call does that without waiting, so each read has a thread to wait for it.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

_T = TypeVar("_T")
_THREADS = 16
_INODES_PER_BLOCK = 16  # Or more. One stat fetches them all.


def fetch_inodes(root: int, inodes: Iterable[tuple[int, _T]], path_of: Callable[[_T], str]) -> None:
    """Fetch the blocks that hold these (inode number, entry), in their order."""
    one_per_block = {ino // _INODES_PER_BLOCK: entry for ino, entry in inodes}
    paths = [path_of(entry) for entry in one_per_block.values()]
    _at_once(lambda path: os.lstat(path, dir_fd=root), paths)


def fetch_directories(fds: Sequence[int]) -> None:
    """Fetch the first blocks of these open directories, in their order."""

    def begin_listing(fd: int) -> None:
        with os.scandir(fd) as listing:
            next(listing, None)

    _at_once(begin_listing, fds)


def _at_once(fetch: Callable[[_T], object], items: Sequence[_T]) -> None:
    waiting = iter(items)

    def work() -> None:
        for item in waiting:
            with contextlib.suppress(OSError):  # The visit will meet the error again.
                fetch(item)

    threads = [threading.Thread(target=work) for _ in range(min(_THREADS, len(items)) - 1)]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
