# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A tree on a timed stand-in. Its delays are known, so a loaded machine can only add to them."""

import contextlib
import os

from scripts.standin import on_standin
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import write_tree
from tests.support.disks import disk_counts
from tests.support.needs import need, need_tools


@contextlib.contextmanager
def tree_on_standin(tree, figures):
    need(os.path.exists("/dev/fuse"), "needs FUSE")
    need_tools("gcc", "pkg-config")
    with scratch_filesystem("ext4", 1 << 30, mount_options=["noatime"]) as scratch:
        write_tree(tree, scratch.path)
        with on_standin(scratch, figures) as timed:
            yield timed


def counters(scratch):
    """The kernel's own counts for the device: reads, and all that changes it."""
    counts = disk_counts(scratch.disk)
    return counts.reads, counts.writes + counts.discards
