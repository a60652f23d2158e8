# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a scan predicts, against traces of real cold reads."""

import os
import subprocess

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import analyse_labels
from seekscope.analyses.blame import analyse_blame
from seekscope.analyses.readers import reader_seconds
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, source_tree, write_tree
from seekscope.order.disk_order import analyse_gain
from seekscope.sources.scan.scan import scan_tree
from tests.support.cold_reads import ORDERED, TAR, compare, seconds, traced

pytestmark = pytest.mark.live

EXTENDED = pytest.mark.extended
FRESH_TREES = 0.05  # The bounds are those of docs/accuracy.md.


def predict_and_trace(tmp_path, fs, tree, scatter=False):
    # ext4 scatters over flex groups of 2 GiB, so it needs a large disk to show it.
    size = (32 if fs == "ext4" else 4) << 30
    with scratch_filesystem(fs, size, mount_options=["noatime"], partition=True) as scratch:
        write_tree(tree, scratch.path, scatter=scatter)
        ratios, trace = compare(tmp_path, scratch, tree.name)
    assert ratios == pytest.approx(1, abs=FRESH_TREES)
    assert trace.of(analyse_blame).unknown_share <= 0.05
    return seconds(trace, "seconds")


@pytest.mark.parametrize("scale", [0.1, pytest.param(1, marks=EXTENDED)])
@pytest.mark.parametrize("fs", [pytest.param("ext2", marks=EXTENDED), "ext4", "xfs"])
def test_score_predicts_a_cold_tar_and_ranks_scatter_worse(tmp_path, fs, scale):
    together = predict_and_trace(tmp_path, fs, ports_tree(scale))
    if fs != "xfs":
        assert predict_and_trace(tmp_path, fs, ports_tree(scale), scatter=True) > together


@pytest.mark.parametrize("fs", [pytest.param("ext2", marks=EXTENDED), "ext4", "xfs"])
def test_score_predicts_a_cold_tar_of_larger_files(tmp_path, fs):
    predict_and_trace(tmp_path, fs, source_tree(0.25, seed=1))


def emptied(top):
    (top.parent / "seed").touch()
    names = [top / f"{'m' * 200}{number}" for number in range(10_000)]
    for name in names:
        name.hardlink_to(top.parent / "seed")
    for name in names[3:]:
        name.unlink()


def reflinked(top):
    (top / "a").write_bytes(os.urandom(16 << 20))
    for name in "bcd":
        subprocess.run(["cp", "--reflink=always", top / "a", top / name], check=True)


def with_attributes(top):
    for number in range(300):
        (top / str(number)).write_bytes(bytes(3000))
        os.setxattr(top / str(number), "user.meta", os.urandom(600))


@pytest.mark.parametrize(
    ("fs", "make"),
    [("ext4", emptied), ("xfs", reflinked), ("ext4", with_attributes), ("xfs", with_attributes)],
)
def test_the_walk_has_the_reads_that_extents_alone_would_miss(tmp_path, fs, make):
    with scratch_filesystem(fs, 4 << 30, mount_options=["noatime"]) as scratch:
        (scratch.path / "t").mkdir()
        make(scratch.path / "t")
        ratios, trace = compare(tmp_path, scratch, "t", TAR.format("--xattrs {}"))
    assert ratios == pytest.approx(1, abs=0.2)
    assert trace.manifest.warnings == []


def test_blocks_that_no_call_shows_get_a_warning(cli):
    with scratch_filesystem() as scratch:
        for number in range(50):
            (scratch.path / str(number)).symlink_to("long/" * 40)
        scratch.remount()
        (warning,) = cli("score", scratch.path, "--json").json["warnings"]
    assert warning.startswith("50 entries have blocks whose place no call tells")


def test_so_do_the_further_indirect_blocks_of_large_files(cli):
    with scratch_filesystem("ext3", 256 << 20, mkfs_options=["-b", "1024"]) as scratch:
        (scratch.path / "large").write_bytes(bytes(20 << 20))
        scratch.remount()
        warnings = cli("score", scratch.path, "--json").json["warnings"]
    assert any("blocks whose place no call tells" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("reader", "script"),
    [
        ("name", TAR.format("--sort=name ports")),
        ("inode", TAR.format("--sort=inode ports")),
        ("stat", "du -s ports"),
    ],
)
def test_other_readers_are_predicted(tmp_path, reader, script):
    with scratch_filesystem("ext4", mount_options=["noatime"]) as scratch:
        top = write_tree(ports_tree(0.1), scratch.path)
        real = seconds(traced(scratch, tmp_path / "a.seek", script), "seconds")
        predicted = Assessment(scan_tree(top)).of(reader_seconds)[reader]
    print(f"{reader}: {predicted=:.3f} {real=:.3f}")
    assert predicted == pytest.approx(real, rel=FRESH_TREES)


@pytest.mark.parametrize("scale", [0.1, pytest.param(1, marks=EXTENDED)])
@pytest.mark.parametrize("fs", ["ext4", pytest.param("xfs", marks=EXTENDED)])
def test_order_gains_what_it_says(tmp_path, fs, scale):
    with scratch_filesystem(fs, 4 << 30, mount_options=["noatime"]) as scratch:
        top = write_tree(ports_tree(scale), scratch.path)
        plain, ordered = (
            seconds(traced(scratch, tmp_path / "a.seek", script.format("ports")), "seconds")
            for script in (TAR, ORDERED)
        )
        gain = Assessment(scan_tree(top)).of(analyse_gain)
    print(f"{fs}: {plain=:.2f} {ordered=:.2f} {gain}")
    assert gain.plain_seconds / gain.ordered_seconds == pytest.approx(plain / ordered, rel=0.2)


@pytest.mark.parametrize("fs", ["ext4", pytest.param("xfs", marks=EXTENDED)])
def test_known_files_get_their_own_requests(tmp_path, fs):
    # Direct I/O makes one request of each block, so each file has a known count.
    script = """
        dd if=old of=/dev/null bs=4k iflag=direct count=7 status=none
        dd if=/dev/zero of=deleted bs=4k oflag=direct count=11 status=none
        rm deleted; sync -f .
        dd if=/dev/zero of=new bs=4k oflag=direct count=13 status=none; sync -f .
    """
    with scratch_filesystem(fs, 500 << 20, mount_options=["noatime"], partition=True) as scratch:
        (scratch.path / "old").write_bytes(os.urandom(1 << 16))
        trace = traced(scratch, tmp_path / "a.seek", script, ("io", "alloc"))
    blame = trace.of(analyse_blame)
    files = {share.name: (share.requests, share.placed_by) for share in blame.files}
    assert (files.pop("old"), files.pop("new")) == ((7, None), (13, "dd"))
    assert list(files.values()) == [(11, "dd")]
    assert "journal" in trace.of(analyse_labels).label(trace.capture.table("io"))["label"]
