# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading a side's health from the kernel's log."""

import pytest

from seekscope.bench.health import faults_in

LOOP = b"loop1\n[ 1.5] EXT4-fs (loop1): mounted filesystem r/w with ordered data mode.\n"


@pytest.mark.parametrize(
    "line",
    [
        "[   71.2] WARNING: CPU: 0 PID: 9 at fs/ext4/inode.c:12 ext4_evict_inode+0x1/0x2 [ext4]",
        "WARNING: fs/ext4/inode.c:12 at ext4_evict_inode+0x1/0x2, CPU#0: rm/9",
        "BUG: sleeping function called from invalid context at mm/slab.h:723",
        "INFO: task tar:9 blocked for more than 120 seconds.",
        "EXT4-fs error (device loop1): ext4_lookup:1855: inode #2: comm tar: deleted inode",
        "Aborting journal on device loop1-8.",
        "XFS (loop1): Metadata corruption detected at xfs_dinode_verify+0x1/0x2",
        "lock order reversal:",
    ],
)
def test_a_warning_is_a_fault(line):
    (fault,) = faults_in({"kernel-log": LOOP + line.encode() + b"\nBUG: its sequel\n"})
    assert fault == f"the kernel logged: {line.removeprefix('[   71.2] ').rstrip('.')}"


@pytest.mark.parametrize(
    "line",
    [
        "EXT4-fs error (device loop12): ext4_lookup:1855: inode #2: comm tar: deleted inode",
        "EXT4-fs (loop1): mounted filesystem without journal. Opts: errors=remount-ro",
        "XFS (loop1): Ending clean mount",
    ],
)
def test_chatter_and_other_devices_are_not(line):
    assert faults_in({"kernel-log": LOOP + line.encode()}) == []
