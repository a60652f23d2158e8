# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`heatmap` against iowatcher and `report` against btt, on one blktrace.

Each request has four events: queue, get, issue and completion.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks._requests import write_requests
from benchmarks.harness import SEEKSCOPE, Row, measure, median_costs, require
from seekscope.capture.blktrace_format import RECORDS

_CPUS = 4


def _split_by_cpu(merged: Path) -> None:
    """Deal the records of `merged` out to a file for each CPU, as blktrace writes them."""
    layout = RECORDS[7]
    with merged.open("rb") as source, contextlib.ExitStack() as stack:
        paths = (merged.with_name(f"sda.blktrace.{cpu}") for cpu in range(_CPUS))
        files = [stack.enter_context(path.open("wb")) for path in paths]
        # The first record names the one process, and no other has a payload.
        first = source.read(layout.itemsize)
        files[0].write(first + source.read(int(np.frombuffer(first, layout)["payload"][0])))
        written = [0] * _CPUS
        while len(records := np.fromfile(source, layout, 1 << 20)):
            assert not records["payload"].any()
            records["cpu"] = records["sector"] // 8 % _CPUS
            for cpu, file in enumerate(files):
                own = records[records["cpu"] == cpu]
                own["sequence"] = written[cpu] + 1 + np.arange(len(own))
                written[cpu] += len(own)
                file.write(own.tobytes())


def _heatmaps(work: Path, trace: str, job: str, runs: int) -> Iterator[Row]:
    # Remove iowatcher's earlier dump, or it would read that and skip the per-CPU files.
    iowatcher = ["sh", "-c", 'rm -f sda.dump && exec iowatcher -t "$0" -o b.svg', trace]
    forms = ("SVG", "PNG")
    commands = ([SEEKSCOPE, "heatmap", trace, "-o", f"a.{form}", "--force"] for form in forms)
    # The trace's latencies choose `ssd`. The cache of `hdd` takes longer to simulate.
    on_hdd = [SEEKSCOPE, "heatmap", trace, "-o", "a.svg", "--force", "--disk", "hdd"]
    *costs, slower, theirs = median_costs(*commands, on_hdd, iowatcher, runs=runs, cwd=work)
    for form, ours in zip(forms, costs, strict=True):
        name = f"`heatmap` as {form}, {job}"
        yield Row(name, "s", ours.seconds, "iowatcher", theirs.seconds, at_most=0.7)
    yield Row(f"`heatmap` as SVG on `hdd`, {job}", "s", slower.seconds, "iowatcher", theirs.seconds)
    peak = max(cost.mebibytes for cost in costs)
    yield Row(f"`heatmap`, {job}", "MiB", peak, "iowatcher", theirs.mebibytes, at_most=1)


def run(work: Path, scale: float) -> Iterator[Row]:
    """Time both pairs on three million requests, at scale 1. iowatcher writes only SVG."""
    require("iowatcher", "btt")
    count = round(3_000_000 * scale)
    size = f"{count / 1e6:g} million requests"
    write_requests(work / "a.seek", count)
    measure([SEEKSCOPE, "export", "a.seek", "--format", "blktrace", "-o", "a.bin"], work)
    _split_by_cpu(work / "a.bin")
    runs = 3 if scale <= 1 else 1
    yield from _heatmaps(work, "sda", f"per-CPU blktrace of {size}", runs)
    yield from _heatmaps(work, "a.bin", f"merged blktrace of {size}", runs)
    ours, theirs = median_costs(
        [SEEKSCOPE, "report", "a.bin"], ["btt", "-i", "a.bin"], runs=runs, cwd=work
    )
    yield Row(
        f"`report`, blktrace of {size}", "s", ours.seconds, "btt", theirs.seconds, at_most=0.5
    )
