# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Visiting a tree in an order that keeps seeks short when the cache is cold.

Directories come a level at a time, in batches by inode number. Each level is thus one sweep of the
head, where a depth-first walk would go back and forth for every directory. The files of very large
directories wait until the end, where they too are taken in batches by inode number.
"""

from __future__ import annotations

import json
import math
import os
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from .mapper import Mapper
from .visitor import KEY, Visitor
from .wire import EntryKind, Tag, frame, pack
from .workers import run_tasks

if TYPE_CHECKING:
    from .visitor import Entry, Visit


# The directories of a batch are all open at once, and 256 descriptors is a common limit.
MAX_BATCH_DIRECTORIES = 200
_MIN_BATCH_DIRECTORIES = 16
_BATCH_FILES = 2048
_BATCHES_PER_WORKER = 4
_PAUSES_PER_SECOND = 20
_KEY_BITS = 32  # A key is a batch's number, then this many bits that count its entries.


class TooDeepError(Exception):
    """The tree has more levels than the limit."""


class Walker:
    """Walks the tree at `mapper.root`. `rate` is the most files and directories a second."""

    def __init__(
        self,
        mapper: Mapper,
        mounts: set[str],
        *,
        workers: int,
        rate: int | None,
        max_depth: int,
        only: str | None = None,
        prefetch: bool = False,
    ) -> None:
        self._root: Entry = (os.fstat(mapper.root).st_ino, 0, 0, ".")
        self._directories = {0: self._root}
        # The most entries in one batch. Pauses, and sharing among workers, come between batches.
        self._burst = max(1, rate // _PAUSES_PER_SECOND) if rate else 4 * _BATCH_FILES
        self._visitor = Visitor(mapper, self._directories, mounts, self._burst, only, prefetch)
        self._workers = 1 if rate else workers
        self._rate = rate
        self._max_depth = max_depth
        self._next_batch = 1

    def frames(self) -> Iterator[bytes]:
        """Yield the frames of the whole tree."""
        ino, key, parent, _ = self._root
        yield frame(Tag.ENTRIES, pack((key, parent, ino, EntryKind.DIRECTORY)))
        yield frame(Tag.NAMES, b"\0")
        level, total = [self._root], 1
        waiting: list[Entry] = []
        for _ in range(self._max_depth + 1):
            self._directories.update({entry[KEY]: entry for entry in level})
            even_share = len(level) // (_BATCHES_PER_WORKER * self._workers)
            size = min(max(even_share, _MIN_BATCH_DIRECTORIES), MAX_BATCH_DIRECTORIES)
            visits = self._run(self._visitor.list_directories, level, size)
            level = []
            for frames, mapped, directories, files in visits:
                level += directories
                waiting += files
                total += mapped + len(directories) + len(files)
                yield frame(Tag.TOTAL, json.dumps(total).encode()) + frames
            if not level:
                break
        else:
            raise TooDeepError
        visits = self._run(lambda files, _: self._visitor.map_files(files), waiting, _BATCH_FILES)
        for frames, *_ in visits:
            yield frames

    def _run(
        self, visit: Callable[[list[Entry], int], Visit], entries: list[Entry], size: int
    ) -> Iterator[Visit]:
        """Yield `visit(batch, first key)` for `entries`, by inode number, `size` at a time."""
        entries.sort()
        size = min(size, self._burst)
        first, count = self._next_batch, math.ceil(len(entries) / size)
        self._next_batch += count

        def task(number: int) -> Visit:
            batch = entries[number * size : (number + 1) * size]
            began = time.monotonic()
            result = visit(batch, (first + number) << _KEY_BITS)
            if self._rate:
                _, mapped, _, _ = result
                due = began + (len(batch) + mapped) / self._rate
                time.sleep(max(0.0, due - time.monotonic()))
            return result

        return run_tasks(task, count, self._workers)
