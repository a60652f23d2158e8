# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What each type of file system answers."""

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.capture.manifest import FileSystemInfo, Host, Manifest
from seekscope.filesystems.known import filesystem_of


def filesystem(name, kernel=None, **facts):
    info = FileSystemInfo(type=name, **facts)
    return filesystem_of(Manifest(source="scan", filesystem=info, host=Host(kernel=kernel)))


def test_an_unknown_type_gets_cautious_answers():
    unknown = filesystem("bcachefs")
    assert unknown.shares_extents
    assert (unknown.policies, unknown.defragment_command("x")) == ((), None)
    assert (unknown.subdirectory_limit(10**6), unknown.map_inodes({}, None)) == (None, None)
    with pytest.raises(SeekscopeError, match="cannot make"):
        unknown.mkfs_command("/dev/null")


def test_a_fuse_server_has_no_layout():
    assert "fuse.sshfs" in filesystem("fuse.sshfs").why_no_layout()


@pytest.mark.parametrize(
    ("kernel", "limit"),
    [
        (None, 32_765),
        ("13.2-RELEASE", 32_765),
        ("13.3-RELEASE", 65_498),
        ("14.0-RELEASE", 32_765),
        ("15.1", 65_498),
    ],
)
def test_the_limit_on_subdirectories_of_ufs(kernel, limit):
    assert filesystem("ufs", kernel).subdirectory_limit(30_000) == limit


def test_ufs_expects_the_groups_that_newfs_made():
    # newfs on FreeBSD 15.1 gave 16 GiB 27 groups.
    ufs = filesystem("ufs", block_bytes=32768, fragment_bytes=4096)
    assert ufs.better_groups(16 << 30, 100) == (27, "newfs, without -c")
