# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Starting and finding other processes, and waiting for them."""

import contextlib
import re
import subprocess
import time
from pathlib import Path

import psutil
import pytest


@contextlib.contextmanager
def started(*command, **streams):
    with subprocess.Popen(command, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()


def line_with(stream, pattern):
    seen = []
    for line in stream:
        if match := re.search(pattern, line):
            return match
        seen.append(line)
    pytest.fail(f"no {pattern} in {seen}")


def below(pid, pattern):
    """The descendants of `pid` whose command line matches, each with its match.

    As in /proc, a NUL ends each word of the command line.
    """
    found = {}
    for process in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if match := re.search(pattern, "\0".join(process.cmdline()) + "\0"):
                found[process.pid] = match
    return found


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False
