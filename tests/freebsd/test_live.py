# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The commands that reach a FreeBSD machine themselves, over ssh."""

import gzip
from pathlib import Path

import pytest

from seekscope.sources.open import open_input
from seekscope.sources.scan.program import ScanOptions
from seekscope.sources.scan.scan import scan_tree
from seekscope.sources.ufs.scan import scan_image
from tests.support.freebsd import host, on_machine
from tests.support.ufs import block_offsets, files_by_path

pytestmark = pytest.mark.freebsd


@pytest.fixture
def scratch():
    """A mount point and its device: UFS in a BSD label in an MBR slice."""
    script = """
        disk=$(mdconfig -t swap -s 40m) mnt=$(mktemp -d /tmp/scratch.XXXXXX)
        gpart create -s mbr $disk && gpart add -t freebsd -b 1m $disk &&
            gpart create -s bsd ${disk}s1 && gpart add -t freebsd-ufs -b 1m ${disk}s1 &&
            newfs -U ${disk}s1a && mount /dev/${disk}s1a $mnt && echo $mnt $disk"""
    *_, mount_point, disk = on_machine(script).decode().split()
    yield mount_point, disk
    on_machine(
        'umount "$1/a view"; umount -f "$1"; rmdir "$1"; mdconfig -du "$2"', mount_point, disk
    )


def test_fiobmap2_agrees_with_the_image(scratch, tmp_path):
    if not on_machine("command -v python3 || :"):
        pytest.skip("needs python3 on the FreeBSD machine")
    mount_point, disk = scratch
    script = """
        cd "$1" && mkdir -p a/b && printf %5000s x >a/b/tail && printf %3000000s x >long &&
            echo x | dd of=sparse bs=1m seek=900000 && truncate -s 1t hole"""
    on_machine(script, mount_point)
    with scan_tree(Path(mount_point), ScanOptions(host=host())) as scan:
        live, segments = files_by_path(scan), scan.manifest.filesystem.segments
    packed = on_machine('mount -ur "$1" && dd if="/dev/$2" bs=1m | gzip -1', mount_point, disk)
    (tmp_path / "disk").write_bytes(gzip.decompress(packed))
    with scan_image(tmp_path / "disk") as scan:
        stored = files_by_path(scan)

    def places(files):
        return {
            path: (file["ino"], block_offsets(file["extents"], 4096))
            for path, file in files.items()
        }

    assert places(live) == places(stored)
    assert len(live) == 8
    assert segments[0].disk_offset == scan.manifest.filesystem.segments[0].disk_offset


def test_record_over_ssh_leaves_nothing(scratch, tmp_path, cli):
    mount_point, _ = scratch
    output = tmp_path / "remote.seek"
    workload = ["sh", "-c", 'cd "$0" && mkdir $(seq 17) && cd / && umount "$0"', mount_point]
    outcome = cli("record", mount_point, "--host", host(), "-o", output, "--", *workload)
    assert outcome.status == 0, outcome.err
    report = cli("report", output, "--json").json
    assert (report["alloc"]["dirs"], report["lost_events"]) == (17, 0)
    assert report["names"]["misses"] >= 17
    assert report["io"]["writes"] >= 17
    assert mount_point.encode() not in on_machine("ps -axww")


def test_a_scan_through_nullfs_is_left_out_with_the_reason(scratch, tmp_path, cli):
    mount_point, disk = scratch
    lower, view, output = f"{mount_point}/lower", f"{mount_point}/a view", tmp_path / "x.seek"
    on_machine('mkdir "$1" "$2" && mount -t nullfs "$1" "$2"', lower, view)
    flags = ["--host", host(), "--probes", "io", "--scan", "-o", output]
    assert cli("record", view, *flags, "--", "true").status == 0
    with open_input(output) as capture:
        manifest = capture.manifest
    assert (manifest.path, manifest.filesystem.mount_point) == (view, mount_point)
    assert [each.name for each in manifest.disks] == [disk]
    assert "lies on nullfs" in manifest.not_recorded["layout"]
    cli("score", view, "--host", host()).assert_refused("it is on nullfs")
