# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
from seekscope.analyses.allocations import analyse_alloc
from seekscope.analyses.assessment import Assessment
from seekscope.capture.manifest import FileSystemInfo, Geometry, Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import frame

GEOMETRY = Geometry(groups=8, group_bytes=1 << 20, inodes_per_group=100, first_inode=1)


def figures(geometry, **columns):
    manifest = Manifest(
        source="record", probes=["alloc"], filesystem=FileSystemInfo(type="ext4", geometry=geometry)
    )
    return analyse_alloc(
        Assessment(Capture.from_tables(manifest, {"allocs": frame("allocs", columns)}))
    )


def test_counts_groups_locality_and_goals():
    alloc = figures(
        GEOMETRY,
        event=["inode", "inode", "inode", "blocks", "blocks", "move", "free_inode"],
        ino=[100, 101, 102, 102, 102, 102, 701],
        parent=[2, 2, 101, None, None, None, None],
        kind=["dir", "dir", "file", None, None, None, "file"],
        offset=[None, None, None, 1 << 20, 5 << 20, 6 << 20, None],
        length=[None, None, None, 4096, 8192, 4096, None],
        goal=[None, None, None, 1 << 20, 1 << 20, None, None],
    )
    assert (alloc.inodes, alloc.dirs, alloc.bytes, alloc.freed_inodes) == (3, 2, 12288, 1)
    assert (alloc.groups_used, alloc.dir_locality, alloc.goals_met) == (3, 0.5, 0.5)


def test_what_the_probes_did_not_tell_is_unknown():
    alloc = figures(None, event=["inode"], ino=[257])
    assert alloc.inodes == 1
    assert (alloc.dirs, alloc.groups_used, alloc.dir_locality, alloc.goals_met) == (None,) * 4
