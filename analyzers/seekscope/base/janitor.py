# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Removing a temporary directory. As a program, it does so when its stdin ends.

The program runs without site packages, so this imports only the standard library.
"""

import contextlib
import errno
import os
import signal
import stat
import sys
import time

# How long the children of a killed process may go on writing.
_ORPHAN_SECONDS = 60
_RETRY_SECONDS = 0.05


def remove_tree(path: str, seconds: float) -> None:
    """Remove all that can be removed of `path`, trying for `seconds` while something is left.

    It follows no symbolic link and enters no mount.
    """
    deadline = time.monotonic() + seconds
    _remove(path, None)
    while os.path.lexists(path) and time.monotonic() < deadline:
        time.sleep(_RETRY_SECONDS)
        _remove(path, None)


def _remove(name: str, parent: int | None) -> None:
    with contextlib.suppress(OSError):
        if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            os.unlink(name, dir_fd=parent)
            return
        try:
            os.rmdir(name, dir_fd=parent)
        except OSError as error:
            # A mount point answers EBUSY. That also tells a bind mount, which st_dev does not.
            if error.errno == errno.ENOTEMPTY:
                _empty(name, parent)
                os.rmdir(name, dir_fd=parent)


def _empty(name: str, parent: int | None) -> None:
    directory = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        with contextlib.suppress(OSError):  # A copy of a read-only tree is read-only too.
            os.fchmod(directory, stat.S_IRWXU)
        for entry in os.listdir(directory):
            _remove(entry, directory)
    finally:
        os.close(directory)


if __name__ == "__main__":
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    sys.stdin.buffer.read()
    remove_tree(sys.argv[1], _ORPHAN_SECONDS)
