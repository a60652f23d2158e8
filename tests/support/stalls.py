# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A disk that can be stalled: its writes wait while the file system of its image is frozen."""

import contextlib
import subprocess
import time

from seekscope.lab.scratch import scratch_filesystem


@contextlib.contextmanager
def frozen(path):
    subprocess.run(["fsfreeze", "-f", path], check=True)
    try:
        yield
    finally:
        subprocess.run(["fsfreeze", "-u", path], check=True)


@contextlib.contextmanager
def stallable():
    """Yield a file system, and a function that stalls a write to its file db for some seconds."""
    with (
        scratch_filesystem("ext4", 128 << 20) as outer,
        scratch_filesystem("ext2", 32 << 20, directory=outer.path) as inner,
    ):
        write = ["dd", "if=/dev/zero", f"of={inner.path}/db", "bs=4096", "status=none"]
        subprocess.run([*write, "count=64", "conv=fsync"], check=True)
        write += ["oflag=direct", "conv=notrunc"]

        def stall(seconds):
            """Return how long the write took by a stopwatch."""
            subprocess.run([*write, "count=61"], check=True)
            with frozen(outer.path):
                writer, began = subprocess.Popen([*write, "count=1"]), time.monotonic()
                time.sleep(seconds)
            writer.wait()
            return time.monotonic() - began

        yield inner, stall
