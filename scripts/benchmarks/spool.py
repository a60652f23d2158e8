# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning a spool into a capture: lines a second, bytes a request and memory."""

import base64
import io
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Row, median_costs
from seekscope.sources.spool.records import RECORDS

_REQUESTS = 3_000_000
_RECORDS_PER_LINE = 47
_BATCH = _RECORDS_PER_LINE * 10_000
_DISK = 8 << 20
_HEADER = f"seekscope-spool\t2\ndisk\t{_DISK}\tsda\t{1 << 40}\trotating\nstart\t0\n".encode()
_CONVERT = """
import sys
from pathlib import Path
from seekscope.capture.writer import write_capture
from seekscope.sources.spool.parser import read_spool
with open(sys.argv[1], "rb") as spool:
    write_capture(Path(sys.argv[2]), lambda to: read_spool(spool, "", to.add), force=True)
"""
# The least that any reader built on Polars must do: split the lines and parse their numbers.
_SPLIT = """
import sys, polars as pl
lines = pl.scan_csv(sys.argv[1], separator="\\t", has_header=False, skip_rows=3, quote_char=None,
                    ignore_errors=True, truncate_ragged_lines=True)
lines.select(pl.all().null_count()).collect(engine="streaming")
"""


def run(work: Path, scale: float) -> Iterator[Row]:
    """Convert random reads of a 1 TiB disk at 100,000 a second: the worst case for size."""
    requests = round(_REQUESTS * scale)
    spool, capture = work / "x.seek.spool", work / "x.seek"
    for name, write, lines_each in (("bpftrace", _as_lines, 2), ("bcc", _as_records, 1)):
        with spool.open("wb") as file:
            file.write(_HEADER)
            file.writelines(map(write, _batches(requests)))
            file.write(b"end\n")
        ours, peer = median_costs(
            [sys.executable, "-c", _CONVERT, spool, capture], [sys.executable, "-c", _SPLIT, spool]
        )
        job = f"{name} spool to capture, {requests:,} requests"
        millions = requests * lines_each / 1e6
        if write is _as_lines:
            speeds = millions / ours.seconds, "a bare Polars pass", millions / peer.seconds
            yield Row(job, "M lines/s", *speeds)
        yield Row(job, "M events/s", millions / ours.seconds, at_least=2)
        yield Row(job, "bytes a request", capture.stat().st_size / requests, at_most=12)
        yield Row(job, "MiB", ours.mebibytes, at_most=1024)
    spool.unlink()


def _batches(requests: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    for first in range(0, requests, _BATCH):
        count = min(_BATCH, requests - first)
        records = np.zeros(count, RECORDS[b"io+"])
        records["time"] = (first + np.arange(count)) * 10_000 + random.integers(0, 10_000, count)
        records["sector"] = random.integers(0, 1 << 28, count) * 8
        records["latency"] = random.lognormal(12, 0.5, count)
        records["disk"], records["sectors"], records["cgroup"] = _DISK, 8, 1
        records["pid"] = random.integers(1000, 1004, count)
        records["comm"][:, 0] = int.from_bytes(b"fio", "little")
        yield records


def _as_records(records: np.ndarray) -> bytes:
    starts = range(0, len(records), _RECORDS_PER_LINE)
    chunks = (records[start : start + _RECORDS_PER_LINE].tobytes() for start in starts)
    return b"".join(b"io+\t64\t" + base64.b64encode(chunk) + b"\n" for chunk in chunks)


def _as_lines(records: np.ndarray) -> bytes:
    rows = pl.DataFrame(
        {name: records[name].copy() for name in ("time", "sector", "latency", "pid")}
    )
    comm, sequence = r"\p16,6669:6f00::", pl.col("time") // 10_000 + 1
    issue = pl.format(
        f"io\t{{}}\t{{}}\t{comm}\t{_DISK}\t{{}}\t8\tR\t0\t{{}}\t\t\t\t1",
        "time",
        "pid",
        "sector",
        sequence,
    )
    both = rows.select(pl.format("{}\ndone\t{}\t{}\t0", issue, "time", "latency"))
    text = io.BytesIO()
    both.write_csv(text, include_header=False, quote_style="never")
    return text.getvalue()
