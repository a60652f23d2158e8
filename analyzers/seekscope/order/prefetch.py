# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading files ahead of the program that takes their names from a pipe, and at its pace."""

import collections
import contextlib
import fcntl
import os
import select
import stat
import sys
import termios
from array import array
from collections.abc import Iterable

WINDOW_BYTES = 32 << 20
_WINDOW_FILES = 1024
# From here on the kernel's own read-ahead keeps up with a reader.
_MOST_BYTES_OF_FILE = 2 << 20
_ADVICE_BYTES = 128 << 10  # The kernel may cut longer advice short.
_NAMES_AT_ONCE = 32
_POLL_MILLISECONDS = 2
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


def why_no_prefetch(output: int) -> str | None:
    """Return why no data can be read ahead of whoever reads the descriptor `output`, or None."""
    if sys.platform != "linux":
        return "only Linux tells how much of a pipe has been read"
    return None if stat.S_ISFIFO(os.fstat(output).st_mode) else "stdout is not a pipe"


def print_with_prefetch(entries: Iterable[tuple[bytes, int]], end: bytes, pipe: int) -> None:
    """Write each (path, bytes of data) to `pipe`, once the kernel has begun to fetch that data."""
    window, text, size = _Window(pipe), list[bytes](), 0
    for path, data_bytes in entries:
        if wanted := min(data_bytes, _MOST_BYTES_OF_FILE):
            _advise(path, wanted)
        text.append(path + end)
        size += wanted
        if len(text) == _NAMES_AT_ONCE or size >= _MOST_BYTES_OF_FILE:
            window.write(b"".join(text), size)
            text, size = [], 0
    window.write(b"".join(text), size)


def _advise(path: bytes, length: int) -> None:
    with contextlib.suppress(OSError):  # The backup will meet the error, and report it.
        descriptor = os.open(path, _OPEN_FLAGS)
        try:
            for start in range(0, length, _ADVICE_BYTES):
                os.posix_fadvise(descriptor, start, _ADVICE_BYTES, os.POSIX_FADV_WILLNEED)
        finally:
            os.close(descriptor)


class _Window:
    """The names that are still in the pipe, and how much data has been fetched for them."""

    def __init__(self, pipe: int) -> None:
        self._pipe = pipe
        self._written = self._data_bytes = 0
        self._unread = collections.deque[tuple[int, int]]()  # Each write's end, and its data.
        self._reader_gone = select.poll()
        self._reader_gone.register(pipe, select.POLLERR)

    def write(self, names: bytes, data_bytes: int) -> None:
        """Write `names`, and wait until there is room for more."""
        self._written += len(names)
        self._data_bytes += data_bytes
        self._unread.append((self._written, data_bytes))
        while names:
            names = names[os.write(self._pipe, names) :]
        while self._is_full():
            if self._reader_gone.poll(_POLL_MILLISECONDS):
                return  # The next write fails.

    def _is_full(self) -> bool:
        waiting = array("i", [0])
        fcntl.ioctl(self._pipe, termios.FIONREAD, waiting)
        while self._unread and self._unread[0][0] <= self._written - waiting[0]:
            self._data_bytes -= self._unread.popleft()[1]
        return (
            self._data_bytes >= WINDOW_BYTES or len(self._unread) * _NAMES_AT_ONCE > _WINDOW_FILES
        )
