# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the jobs that run on timed stand-ins share."""

import contextlib
import os
import subprocess
from collections.abc import Iterator

from benchmarks.harness import UnavailableError, require
from seekscope.base.errors import SeekscopeError
from seekscope.lab.scratch import check_scratch


def require_standins() -> None:
    """Raise UnavailableError unless this machine can build and mount one."""
    require("gcc", "pkg-config", "tar", "chrt")
    try:
        check_scratch()
    except SeekscopeError as error:
        raise UnavailableError("needs root and loop devices") from error


@contextlib.contextmanager
def cores_awake() -> Iterator[None]:
    """Keep every core spinning at the lowest priority.

    A virtual machine wakes an idle core slowly and unevenly, and a stand-in sleeps for each read.
    """
    spin = ["chrt", "--idle", "0", "sh", "-c", f"while kill -0 {os.getpid()}; do :; done"]
    with contextlib.ExitStack() as stack:
        for core in os.sched_getaffinity(0):
            spinner = stack.enter_context(subprocess.Popen(spin))
            stack.callback(spinner.kill)
            os.sched_setaffinity(spinner.pid, {core})
        yield
