# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The remedies that are only advice: no command carries them out, and no model prices them."""

from seekscope.remedies.remedy import Remedy

AVOID_DOTDOT = Remedy(
    id="avoid-dotdot",
    summary='Reach those files by an absolute path, or a symlink to one, instead of "../".',
)
BATCH_COMMITS = Remedy(
    id="batch-commits",
    summary="Commit many changes at once: one transaction, or one fsync, for a batch. Where a "
    "crash may lose the last moments, let the database do it: synchronous_commit=off in "
    "PostgreSQL, or PRAGMA synchronous=NORMAL with SQLite's WAL.",
)
BATCH_SYNCS = Remedy(
    id="batch-syncs",
    summary="Have the program sync once per batch of files, and look for chattr +D or +S.",
)
CHECK_BACKING_STORE = Remedy(
    id="check-backing-store",
    summary="The disk is virtual, so look at what holds its data at that time: a snapshot, a "
    "freeze, a migration or a limit on the host.",
)
CHECK_DEVICE = Remedy(
    id="check-device",
    summary="The cause lies below the file system. Look for a timeout or a reset in the kernel's "
    "log at that time, and at the drive's SMART data and its spin-down timer.",
)
COPY_ELSEWHERE = Remedy(
    id="copy-elsewhere",
    summary="Move the tree to a file system with room. `seekscope copy` makes a faithful copy.",
)
FEWER_AT_ONCE = Remedy(
    id="fewer-at-once",
    summary="Have the busiest program keep fewer requests under way, or limit its cgroup. The disk "
    "then does as much, and everyone else waits less. To do more, it takes a cache or more disks.",
)
LOCAL_COPY = Remedy(id="local-copy", summary="Copy the tree to a local disk, and work there.")
LOCAL_OBJECTS = Remedy(
    id="local-objects", summary="Run from a local directory, where such a miss is no round trip."
)
MAKE_ROOM = Remedy(
    id="make-room",
    summary="Delete or move whole trees, or grow the file system.",
    new_files_only=True,
)
MORE_MEMORY = Remedy(
    id="more-memory",
    summary="Give the workload more memory: cached names count against its control group.",
)
NO_DIRSYNC = Remedy(
    id="no-dirsync",
    summary="Take dirsync out of /etc/fstab and mount afresh, if a crash may lose the last few "
    "seconds of changes. A remount keeps it.",
)
NO_REFLINKS = Remedy(
    id="no-reflinks",
    summary="Copy files that will be overwritten with cp --reflink=never.",
    new_files_only=True,
)
ONE_READER = Remedy(
    id="one-reader", summary="Read one file at a time, with one reader for each spinning disk."
)
OWN_FILESYSTEM = Remedy(
    id="own-filesystem",
    summary="XFS sends each new directory to the next group. Give the tree a small file system of "
    "its own, so that its groups lie close together.",
)
RECREATE_DIRECTORY = Remedy(
    id="recreate-directory",
    summary="Recreate the directory: stop its writers, move its entries to a new one, and rename "
    "that. On ext2, ext3 and ext4, e2fsck -fD shrinks every directory of an unmounted file system.",
)
SEARCH_ORDER = Remedy(
    id="search-order",
    summary="Drop these directories from the search path (-I, PATH, LD_LIBRARY_PATH, PYTHONPATH), "
    "or put those that hold the files first.",
)
