# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a scan predicts, against traces of real cold reads."""

import os
import subprocess
import sys

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import analyse_labels
from seekscope.analyses.blame import analyse_blame
from seekscope.analyses.layout import analyse_layout
from seekscope.capture.reader import open_capture
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, source_tree, write_tree
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording
from seekscope.sources.scan.scan import scan_tree

pytestmark = pytest.mark.live

# tar does not read files when its output is /dev/null itself.
TAR = "tar -cf - {} | cat >/dev/null"
ORDERED = f"{sys.executable} -m seekscope order -0 {{}} | " + TAR.format(
    "--null --no-recursion -T -"
)
EXTENDED = pytest.mark.extended


def traced(scratch, output, script, probes=("io",)):
    scratch.remount()
    options = RecordOptions(probes=probes, mode="full", scan=True)
    with recording(scratch.path, output, options=options, force=True):
        subprocess.run(["sh", "-ec", script], cwd=scratch.path, check=True)
    with open_capture(output) as capture:
        assert capture.manifest.lost_events == 0
        tables = {table: capture.table(table) for table in capture.tables}
        return Assessment(capture.from_tables(capture.manifest, tables))


def seconds(assessment, *columns):
    parts = assessment.requests.parts()
    return sum(part[column].sum() for part in parts for column in columns)


def predict_and_trace(tmp_path, fs, tree, scatter=False):
    # ext4 scatters over flex groups of 2 GiB, so it needs a large disk to show it.
    size = (32 if fs == "ext4" else 4) << 30
    with scratch_filesystem(fs, size, mount_options=["noatime"], partition=True) as scratch:
        top = write_tree(tree, scratch.path, scatter=scatter)
        trace = traced(scratch, tmp_path / "tar.seek", TAR.format(tree.name))
        predicted = Assessment(scan_tree(top)).of(analyse_layout).walk_seconds
    real, unknown = seconds(trace, "positioning", "transfer"), trace.of(analyse_blame).unknown_share
    print(f"{fs} {tree.name} {scatter=}: {predicted=:.2f} {real=:.2f} {unknown=:.4f}")
    assert predicted == pytest.approx(real, rel=0.1)
    assert unknown <= 0.05
    return predicted


@pytest.mark.parametrize("scale", [0.1, pytest.param(1, marks=EXTENDED)])
@pytest.mark.parametrize("fs", [pytest.param("ext2", marks=EXTENDED), "ext4", "xfs"])
def test_score_predicts_a_cold_tar_and_ranks_scatter_worse(tmp_path, fs, scale):
    together = predict_and_trace(tmp_path, fs, ports_tree(scale))
    if fs != "xfs":
        assert predict_and_trace(tmp_path, fs, ports_tree(scale), scatter=True) > together


@EXTENDED
@pytest.mark.parametrize("fs", ["ext2", "ext4", "xfs"])
def test_score_predicts_a_cold_tar_of_larger_files(tmp_path, fs):
    predict_and_trace(tmp_path, fs, source_tree(0.25, seed=1))


@EXTENDED
@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_disk_order_saves_most_seek_time(tmp_path, fs):
    with scratch_filesystem(fs, 4 << 30, mount_options=["noatime"]) as scratch:
        write_tree(ports_tree(), scratch.path)
        plain, ordered = (
            seconds(traced(scratch, tmp_path / "a.seek", script.format("ports")), "positioning")
            for script in (TAR, ORDERED)
        )
    print(f"{fs}: {plain=:.2f} {ordered=:.3f}")
    assert plain / ordered >= 25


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
