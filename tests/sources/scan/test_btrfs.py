# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""btrfs on one device and on several: against its images, its own tools, and traces."""

import os
import random
import re
import subprocess

import numpy as np
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.blame import analyse_blame
from seekscope.analyses.io import analyse_io
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, source_tree, write_tree
from seekscope.order.disk_order import analyse_gain
from seekscope.sources.scan.scan import scan_tree
from tests.support.cold_reads import ORDERED, TAR, compare, traced
from tests.support.pools import btrfs_pool
from tests.support.ufs import files_by_path

pytestmark = pytest.mark.live


def extended(*values):
    return pytest.param(*values, marks=pytest.mark.extended)


def shell(script, directory):
    return subprocess.check_output(["sh", "-ec", script], cwd=directory, text=True)


@pytest.mark.parametrize(
    ("devices", "profile"),
    [
        (1, "dup"),
        extended(2, "raid1"),
        extended(3, "raid0"),
        (4, "raid10"),
        (3, "raid5"),
        extended(4, "raid6"),
    ],
)
def test_each_copy_of_a_file_and_its_inode_lie_where_the_map_says(devices, profile):
    contents = random.Random(1).randbytes(1 << 20)
    with btrfs_pool(devices, profile, profile) as scratch:
        write_tree(ports_tree(0.01), scratch.path)
        (scratch.path / "a name to look for").write_bytes(contents)
        scratch.remount()
        scan = Assessment(scan_tree(scratch.path))
        file = scan.tree.files["name"].to_list().index(b"a name to look for")

        def held(table, **columns):
            """What each copy of the file's rows of `table` has on the disks, by offset."""
            rows = scan.capture.table(table).filter(file=file, **columns)
            blocks = np.concatenate(
                [np.arange(at, at + n, 4096) for at, n in rows["offset", "length"].rows()]
            )
            pieces = scan.filesystem.addresses.copies(blocks, np.full_like(blocks, 4096))
            assert (
                scan.filesystem.addresses.offsets(pieces.disk, pieces.address)
                == blocks[pieces.extent]
            ).all()
            found = [[] for _ in blocks]
            for extent, disk, address, length in zip(*pieces, strict=True):
                with open(f"/dev/{scan.manifest.disks[disk].name}", "rb") as device:
                    found[extent].append(os.pread(device.fileno(), length, address))
            return [b"".join(copy) for copy in zip(*found, strict=True)]

        assert held("extents") == [contents] * (2 if profile in ("dup", "raid1", "raid10") else 1)
        assert all(b"a name to look for" in copy for copy in held("nodes", role="inodes"))
    assert scan.manifest.warnings == []


@pytest.mark.parametrize(
    ("devices", "data", "options"),
    [
        (1, "single", []),
        extended(2, "raid0", []),
        extended(2, "raid1", []),
        extended(1, "single", ["compress"]),
    ],
)
def test_a_cold_read_is_predicted_and_each_request_has_an_owner(tmp_path, devices, data, options):
    with btrfs_pool(devices, data, "dup" if devices == 1 else "raid1", options) as scratch:
        for tree in (ports_tree(0.4), source_tree(0.2)):
            write_tree(tree, scratch.path)
            (ratio, _), trace = compare(tmp_path, scratch, tree.name)
            assert ratio == pytest.approx(1, abs=0.15)
            labels = {share.name for share in trace.of(analyse_blame).labels}
            assert {"inodes", "file data"} <= labels
            assert trace.of(analyse_blame).unknown_share <= 0.05


def test_a_mirrors_writes_are_not_added_up(tmp_path):
    with btrfs_pool(2, "raid1", "raid1") as scratch:
        io = traced(
            scratch, tmp_path / "a.seek", "dd if=/dev/zero of=a bs=1M count=64 conv=fsync"
        ).of(analyse_io)
    assert io.modelled_seconds == pytest.approx(io.devices[0].modelled_seconds, rel=0.25)


@pytest.mark.extended
def test_order_gains_what_it_says(tmp_path):
    with btrfs_pool() as scratch:
        top = write_tree(source_tree(0.3), scratch.path)
        plain, ordered = (
            traced(scratch, tmp_path / "a.seek", script.format(top.name))
            .of(analyse_io)
            .modelled_seconds
            for script in (TAR, ORDERED)
        )
        gain = Assessment(scan_tree(top)).of(analyse_gain)
    assert gain.plain_seconds / gain.ordered_seconds == pytest.approx(plain / ordered, rel=0.2)


def test_subvolumes_are_entered_and_keep_their_inodes_apart(cli):
    script = """
        btrfs -q subvolume create one; mkdir one/deep; btrfs -q subvolume create one/deep/two
        for at in . one one/deep/two; do head -c 40960 /dev/urandom >$at/a; ln $at/a $at/b; done
        btrfs -q subvolume snapshot one snapshot; sync -f ."""
    with btrfs_pool() as scratch:
        shell(script, scratch.path)
        layout = cli("score", scratch.path, "--json").json["layout"]
        listed = cli("order", scratch.path).out.split()
        assert sorted(listed) == sorted(shell(f"find {scratch.path}", "/").split())
    assert (layout["files"], layout["file_states"]["hard_links"]) == (4, 4)


def test_compressed_extents_and_free_space_are_those_of_btrfs_own_account(cli):
    with btrfs_pool(options=["compress-force"]) as scratch:
        (scratch.path / "text").write_bytes(os.urandom(1 << 20).hex().encode())
        scratch.remount()
        usage = shell("btrfs filesystem df --raw .", scratch.path)
        with scan_tree(scratch.path) as scan:
            text = files_by_path(scan)[b"text"]
        free, available = (
            cli("score", scratch.path, "--json").json["free"],
            os.statvfs(scratch.path),
        )
    stored = sum(extent["length"] for extent in text["extents"])
    assert (stored, text["flags"]) == (int(re.search(r"Data.*used=(\d+)", usage)[1]), 0)
    assert free["free_bytes"] == available.f_bavail * available.f_frsize


def test_new_metadata_counts_before_any_sync(cli):
    with scratch_filesystem("btrfs", 256 << 20) as scratch:
        shell("seq 2000 | xargs touch", scratch.path)
        at_once = cli("score", scratch.path, "--json").json["layout"]["walk_seconds"]
        scratch.remount()
        later = cli("score", scratch.path, "--json").json["layout"]["walk_seconds"]
        assert at_once == pytest.approx(later, rel=0.5)


@pytest.mark.parametrize("backend", ["bpftrace", extended("bcc")])
def test_references_to_old_extents_are_no_allocations(cli, tmp_path, backend):
    with scratch_filesystem("btrfs", 256 << 20) as scratch:
        shell("head -c 8M /dev/urandom >old; btrfs -q subvolume snapshot . snapshot", scratch.path)
        work = f"cd {scratch.path}; cp --reflink old twin; head -c 1M /dev/urandom >new; sync -f ."
        flags = ["--probes", "alloc", "--backend", backend, "-o", tmp_path / "x.seek"]
        assert cli("record", scratch.path, *flags, "--", "sh", "-c", work).status == 0
    assert cli("report", tmp_path / "x.seek", "--json").json["alloc"]["bytes"] == 1 << 20
