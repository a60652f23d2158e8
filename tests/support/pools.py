# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""btrfs on several loop devices."""

import contextlib

from seekscope.lab.scratch import scratch_filesystem


@contextlib.contextmanager
def btrfs_pool(devices=1, data="single", metadata="dup", options=(), size=2 << 30):
    """Yield a scratch btrfs with these profiles. Its first device is a partition."""
    with contextlib.ExitStack() as stack:
        others = [stack.enter_context(scratch_filesystem("ext2", size)) for _ in range(devices - 1)]
        for other in others:
            other.unmount()
        paths = [str(other.device) for other in others]
        yield stack.enter_context(
            scratch_filesystem(
                "btrfs",
                size,
                mkfs_options=["-f", "-d", data, "-m", metadata, *paths],
                mount_options=["noatime", *options, *(f"device={path}" for path in paths)],
                partition=True,
            )
        )
