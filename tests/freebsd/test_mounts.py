# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Recording through nullfs and device aliases, against iostat and workloads of known size."""

import re

import polars as pl
import pytest

from seekscope.sources.open import open_input

SCENARIOS = ["nullfs", "alias-link", "alias-nvme"]


def manifest_of(spool):
    with open_input(spool) as capture:
        return capture.manifest


def volume(spool):
    """What a recording says of its file system and disks, but for the free space."""
    manifest = manifest_of(spool)
    manifest.filesystem.free = None
    return manifest.filesystem, manifest.disks


def iostat(path):
    """The disk's name, and its reads and KiB read since boot."""
    disk, reads, _, kib, *_ = path.read_text().splitlines()[-1].split()
    return disk, float(reads), float(kib)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_facts_are_those_of_the_real_mount(results, scenario):
    filesystem, (disk,) = told = volume(results(scenario) / "read.spool")
    assert told == volume(results(scenario) / "direct.spool")
    assert (filesystem.type, filesystem.device) == ("ufs", f"/dev/{disk.name}p1")
    assert filesystem.segments[0].disk_offset == 1 << 20
    assert filesystem.geometry


@pytest.mark.parametrize(("scenario", "files"), [*zip(SCENARIOS, [211, 101, 101], strict=True)])
def test_reads_equal_iostat_and_have_their_owners(results, scenario, files):
    directory = results(scenario)
    disk, reads_before, kib_before = iostat(directory / "before")
    _, reads_after, kib_after = iostat(directory / "after")
    with open_input(directory / "read.spool") as capture:
        reads = capture.table("io").filter(op="read")
    assert [each.name for each in capture.manifest.disks] == [disk]
    assert reads.height == reads_after - reads_before
    assert reads["sectors"].sum() / 2 == kib_after - kib_before
    inodes = [int(line) for line in (directory / "read-inodes").read_text().split()]
    assert reads.filter(pl.col("ino").is_in(inodes)).height == len(inodes) == files


@pytest.mark.parametrize(
    ("scenario", "name"), [("alias-link", "link to md"), ("alias-nvme", "nvd")]
)
def test_the_mount_table_has_only_the_alias(results, scenario, name):
    assert (results(scenario) / "mount").read_text().startswith(f"/dev/{name}")


def test_a_link_may_be_gone(results):
    directory = results("alias-link")
    assert volume(directory / "unlinked.spool") == volume(directory / "direct.spool")


def test_the_path_stays_as_it_was_given(results):
    manifest = manifest_of(results("nullfs") / "read.spool")
    assert manifest.path.endswith("/top view")
    assert manifest.probes == ["io", "alloc", "names"]


def test_each_lookup_through_nullfs_counts_once(results):
    with open_input(results("nullfs") / "read.spool") as capture:
        misses = capture.table("names").filter(parent_name=b"include")
        counters = capture.table("counters")
    inodes = map(int, (results("nullfs") / "read-inodes").read_text().split())
    assert sorted(misses.filter(pl.col("ino") > 0)["ino"]) == sorted(inodes)
    assert sorted(misses.filter(ino=0)["name"]) == sorted(b"absent%d" % n for n in range(1, 212))
    (directory,) = misses["parent"].unique()
    assert sorted(counters.filter(key=directory).select("name", "value").rows()) == [
        ("names.hits_by_parent", 211),
        ("names.negative_hits_by_parent", 211),
    ]
    assert counters.filter(name="names.dotdot_steps")["value"].sum() == 53


def test_new_inodes_keep_their_names_through_nullfs(results):
    with open_input(results("nullfs") / "write.spool") as capture:
        made = capture.table("allocs").filter(event="inode").select("name", "ino").rows()
    listed = (results("nullfs") / "new-inodes").read_bytes().splitlines()
    assert sorted(b"%s %d" % row for row in made) == sorted(listed)
    assert len(made) == 17


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("covered", r"shows (.*/jail base), now hidden by the mount on \1\. Unmount \1,"),
        ("self", r"shows (.*/jail base), now hidden by the mount on \1\. Unmount \1,"),
        ("moved", r"cannot be found at .*/jail base\. Name that directory by its present path"),
    ],
)
def test_a_lower_directory_out_of_reach_is_refused_with_a_remedy(results, case, message):
    directory = results("nullfs")
    assert re.search(
        f"lies on nullfs, which .*{message}", (directory / f"{case}.refusal").read_text()
    )
    assert volume(directory / f"{case}.spool") == volume(directory / "direct.spool")
    assert not (directory / "refused.spool").exists()
