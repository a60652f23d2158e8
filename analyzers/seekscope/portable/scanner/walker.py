# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Visiting a tree in an order that is kind to a cold disk.

Directories come a level at a time, in batches by inode number. Each level is thus one sweep of the
head, where a depth-first walk would go back and forth for every directory. The files of very large
directories wait until the end, where they too are taken in batches by inode number.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from .mapper import Mapper
from .visitor import Visitor
from .wire import Kind, Tag, frame, pack
from .workers import run_tasks

if TYPE_CHECKING:
    from .visitor import Entry, Visit


# The directories of a batch are all open at once, and 256 descriptors is a common limit.
MOST_DIRECTORIES = 200
_FEWEST_DIRECTORIES = 16
_FILES = 2048
_BATCHES_PER_WORKER = 4
_PAUSES_PER_SECOND = 20
_KEY_BITS = 32  # For the entries that one batch lists.


class TooDeepError(Exception):
    """The tree has more levels than the limit."""


class Walker:
    """Walks the tree at `mapper.root`. `rate` is the most files and directories a second."""

    def __init__(
        self, mapper: Mapper, mounts: set[str], *, workers: int, rate: int | None, max_depth: int
    ) -> None:
        self._root: Entry = (os.fstat(mapper.root).st_ino, 0, 0, ".")
        self._directories = {0: self._root}
        # The most that is visited without a pause, or without a chance to share the work.
        self._burst = max(1, rate // _PAUSES_PER_SECOND) if rate else 4 * _FILES
        self._visitor = Visitor(mapper, self._directories, mounts, self._burst)
        self._workers = 1 if rate else workers
        self._rate = rate
        self._max_depth = max_depth
        self._batches = 1

    def frames(self) -> Iterator[bytes]:
        """Yield the frames of the whole tree."""
        yield frame(Tag.ENTRIES, pack((0, 0, self._root[0], Kind.DIRECTORY)))
        yield frame(Tag.NAMES, b"\0")
        level, total = [self._root], 1
        waiting: list[Entry] = []
        for _ in range(self._max_depth + 1):
            self._directories.update({entry[1]: entry for entry in level})
            share = len(level) // (_BATCHES_PER_WORKER * self._workers)
            size = min(max(share, _FEWEST_DIRECTORIES), MOST_DIRECTORIES)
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
        for visit in self._run(lambda files, _: self._visitor.map_files(files), waiting, _FILES):
            yield visit[0]

    def _run(
        self, visit: Callable[[list[Entry], int], Visit], entries: list[Entry], size: int
    ) -> Iterator[Visit]:
        entries.sort()
        size = min(size, self._burst)
        first, count = self._batches, -(-len(entries) // size)
        self._batches += count

        def task(number: int) -> Visit:
            batch = entries[number * size : (number + 1) * size]
            began = time.monotonic()
            result = visit(batch, first + number << _KEY_BITS)
            if self._rate:
                due = began + (len(batch) + result[1]) / self._rate
                time.sleep(max(0.0, due - time.monotonic()))
            return result

        return run_tasks(task, count, self._workers)
