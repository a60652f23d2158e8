# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`heatmap` of a binary blktrace, beside iowatcher. Both write SVG."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks._blktrace import write_blktrace
from benchmarks.harness import SEEKSCOPE, Row, race, require

__all__ = ["run"]

_REQUESTS = 3_000_000


def run(work: Path, scale: float) -> Iterator[Row]:
    """iowatcher is given a single file, so that it need not run blkparse to merge a set first."""
    require("iowatcher")
    requests = round(_REQUESTS * scale)
    trace = work / "disk.dump"
    write_blktrace(trace, requests)
    ours, theirs = race(
        [SEEKSCOPE, "heatmap", trace, "-o", "seekscope.svg", "--force"],
        ["iowatcher", "-t", trace, "-o", "iowatcher.svg"],
        cwd=work,
    )
    job = f"heatmap, blktrace of {requests:,} requests"
    yield Row(job, "s", ours.seconds, "iowatcher", theirs.seconds, at_most=0.7)
    yield Row(job, "MiB", ours.mebibytes, "iowatcher", theirs.mebibytes, at_most=1)
