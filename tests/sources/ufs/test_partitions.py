# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding the file system on a partitioned disk."""

import struct
import subprocess

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.sources.ufs.scan import scan_image
from tests.support.needs import need_tools
from tests.support.ufs import MIB, makefs


def make_disk(tmp_path, table, offsets):
    need_tools("sfdisk")
    (tmp_path / "tree").mkdir()
    filesystem = makefs(tmp_path / "tree", tmp_path / "ufs", "-o", "version=2").read_bytes()
    disk = tmp_path / "disk"
    with disk.open("wb") as file:
        file.truncate(32 * MIB)
        for offset in offsets:
            file.seek(offset)
            file.write(filesystem)
    argv = ["sfdisk", "--no-reread", "--no-tell-kernel", "--wipe=never", "-W", "never", disk]
    subprocess.run(argv, input=table, text=True, check=True, capture_output=True)
    return disk


def disk_offset(disk, **options):
    with scan_image(disk, **options) as scan:
        assert scan.manifest.disks[0].size == 32 * MIB
        return scan.manifest.filesystem.segments[0].disk_offset


@pytest.mark.parametrize(
    "table",
    [
        "label: gpt\n1M,1M\n12M,8M",
        "label: dos\n1M,1M\n12M,8M,a5",
        "label: dos\n1M,30M,5\n2M,1M\n12M,8M,a5",
    ],
    ids=["gpt", "mbr", "extended"],
)
def test_the_only_ufs_partition_is_found(tmp_path, table):
    assert disk_offset(make_disk(tmp_path, table, [12 * MIB])) == 12 * MIB


@pytest.mark.parametrize(
    ("raw", "start"),
    [((20480, 0), 2048), ((20480, 2048), 4096), ((65536, 0), 4096)],
    ids=["from-the-slice", "from-the-disk", "openbsd"],
)
def test_a_bsd_label_inside_a_slice(tmp_path, raw, start):
    disk = make_disk(tmp_path, "label: dos\n1M,10M,a5", [2 * MIB])
    with disk.open("r+b") as file:
        file.seek(MIB + 512)
        file.write(struct.pack("<I134xH8xII8x16xII8x", 0x82564557, 3, 16384, start, *raw))
    assert disk_offset(disk, partition="s1a") == 2 * MIB


def test_one_of_several_must_be_chosen(tmp_path):
    disk = make_disk(tmp_path, "label: gpt\n1M,8M\n12M,8M", [MIB, 12 * MIB])
    with pytest.raises(SeekscopeError, match=r"several UFS partitions: p1, p2.*--partition"):
        scan_image(disk)
    with pytest.raises(SeekscopeError, match=r"no UFS partition p3\. It has p1, p2"):
        scan_image(disk, partition="p3")
    assert disk_offset(disk, partition="p2") == 12 * MIB
