# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Real recordings in format 1, which every later release must still open whole.

Never record them again. The workload made two directories, wrote seven files of three blocks in
one of them, and after the mark "read" read each block with direct I/O.
"""

import polars as pl
import pytest

from seekscope import open_input
from tests.support.needs import FIXTURES

FOLDER = FIXTURES / "format-1"


@pytest.mark.parametrize("name", ["bpftrace-ext4.spool", "bcc-xfs.spool", "bcc-xfs.seek"])
def test_it_holds_the_whole_workload(name):
    with open_input(FOLDER / name) as capture:
        manifest, allocs = capture.manifest, capture.table("allocs")
        marks = {label: time for time, label in capture.table("marks").rows()}
        reads = capture.table("io").filter(pl.col("time") > marks["read"], comm=b"dd", op="read")
    assert (manifest.lost_events, manifest.skipped, manifest.warnings) == (0, {}, [])
    assert (manifest.host.name, manifest.path) == ("example", "/srv/data")
    assert manifest.filesystem.geometry.groups > 1
    assert manifest.command.status == 0
    assert dict(allocs.filter(event="inode")["kind"].value_counts().rows()) == {"dir": 2, "file": 7}
    written = allocs.filter(event="blocks", role="data").select("offset", "length").rows()
    blocks = [offset + step for offset, length in written for step in range(0, length, 4096)]
    assert sorted(reads["sector"] * 512) == sorted(blocks)
    assert len(blocks) == 21


def test_the_spool_still_gives_the_capture_that_it_gave():
    with open_input(FOLDER / "bcc-xfs.spool") as now, open_input(FOLDER / "bcc-xfs.seek") as then:
        assert now.tables == then.tables == ["io", "allocs", "names", "marks"]
        for table in then.tables:
            assert now.table(table).equals(then.table(table))
