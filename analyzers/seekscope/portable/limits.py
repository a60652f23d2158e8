# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The limits and the priority of a program that goes through a whole tree."""

import contextlib
import os
import resource


def allow_open_files() -> None:
    """Raise the limit on descriptors as far as it goes."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def yield_to_others() -> None:
    """Take the lowest priority, for the processor and for the disk."""
    import subprocess

    os.nice(19)
    # Python has no ioprio_set. Where ionice is missing too, as on FreeBSD, the rate limit remains.
    with contextlib.suppress(OSError):
        subprocess.run(["ionice", "-c", "3", "-p", str(os.getpid())], capture_output=True)
