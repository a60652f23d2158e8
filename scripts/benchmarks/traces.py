# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`heatmap` against iowatcher and `report` against btt, on one blktrace file.

Each request has four events: queue, get, issue and completion.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks._requests import write_requests
from benchmarks.harness import SEEKSCOPE, Row, measure, race, require

__all__ = ["run"]


def run(work: Path, scale: float) -> Iterator[Row]:
    """Three million requests at scale 1."""
    require("iowatcher", "btt")
    count = round(3_000_000 * scale)
    size = f"{count / 1e6:g} million requests"
    write_requests(work / "a.seek", count)
    measure([SEEKSCOPE, "export", "a.seek", "--format", "blktrace", "-o", "a.bin"], work)
    ours, theirs = race(
        [SEEKSCOPE, "heatmap", "a.bin", "-o", "a.png", "--force"],
        ["iowatcher", "-t", "a.bin", "-o", "a.svg"],
        runs=3 if scale <= 1 else 1,
        cwd=work,
    )
    job = f"`heatmap`, blktrace of {size}"
    yield Row(job, "s", ours.seconds, "iowatcher", theirs.seconds, at_most=0.7)
    yield Row(job, "MiB", ours.mebibytes, "iowatcher", theirs.mebibytes, at_most=1)
    ours, theirs = race([SEEKSCOPE, "report", "a.bin"], ["btt", "-i", "a.bin"], runs=1, cwd=work)
    yield Row(
        f"`report`, blktrace of {size}", "s", ours.seconds, "btt", theirs.seconds, at_most=0.1
    )
