# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`report` on a capture far larger than its memory."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks._requests import write_requests
from benchmarks.harness import SEEKSCOPE, Row, measure


def run(work: Path, scale: float) -> Iterator[Row]:
    """Measure `report` on ten million requests, at scale 1."""
    count = round(10_000_000 * scale)
    write_requests(work / "a.seek", count)
    cost = measure([SEEKSCOPE, "report", work / "a.seek"])
    job = f"`report`, capture of {count / 1e6:g} million events"
    yield Row(job, "MiB", cost.mebibytes, at_most=1024)
    yield Row(job, "s", cost.seconds)
