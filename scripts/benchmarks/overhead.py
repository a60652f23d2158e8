# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What tracing costs a workload that does nothing but issue requests, or make files.

Each traced run lies between two untraced ones and is divided by their mean, so that drift cancels.
A row is the median of these ratios.
"""

import functools
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks._load import fio_command, fio_iops, loaded_disk, running
from benchmarks._metadata_load import cost_rows, flood_rows
from benchmarks.harness import SEEKSCOPE, Row, UnavailableError
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.base.directories import probe_directory
from seekscope.capture.reader import open_capture
from seekscope.lab.scratch import Scratch

SCALES = (1,)

_ROUNDS = 9
_SECONDS = 2
_TARGET = 0.95
_WITH_TRACEFS = [
    *("unshare", "-m", "sh", "-c"),
    '[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing; exec "$@"',
    "sh",
]
_PRINTF = """
interval:ms:100 /!@ready/ { @ready = 1; printf("ready\\n"); }
tracepoint:block:block_rq_issue /args->dev == $1/ {
    printf("%llu %llu %u %s\\n", nsecs, args->sector, args->nr_sector, args->rwbs);
}"""

# The least that any tracer of requests and their submitters can cost.
_EMPTY_PROGRAMS = """
import kernel, signal
events = ("block_getrq", "block_rq_issue", "block_rq_complete")
source = "".join(f"RAW_TRACEPOINT_PROBE({event}) {{ return 0; }}\\n" for event in events)
held = kernel.load("empty", source)
print("ready", flush=True)
signal.pause()
"""


class _Runs:
    """Each method runs the load once and returns its reads a second."""

    def __init__(self, scratch: Scratch, work: Path) -> None:
        self._scratch = scratch
        self._work = work
        self._report = work / "fio.json"
        self._fio = fio_command(scratch, _SECONDS, self._report)
        self.kept: list[float] = []  # The share of the reads that each default recording holds.

    def untraced(self) -> float:
        subprocess.run(self._fio, check=True)
        return fio_iops(self._report)[0]

    def recorded(self, *flags: str) -> float:
        output = self._work / "load.seek"
        record = [SEEKSCOPE, "record", str(self._scratch.path), "-o", str(output), *flags]
        subprocess.run([*record, "--", *self._fio], check=True, capture_output=True)
        iops, reads = fio_iops(self._report)
        if not flags:
            with open_capture(output) as capture:
                io = analyse_io(Assessment(capture)) if capture.manifest.mode == "full" else None
            # Bytes, not requests, in case the kernel merged two reads.
            self.kept.append(io.read_bytes / 4096 / reads if io else 0)
        output.unlink()
        return iops

    def printf(self) -> float:
        number = self._scratch.disk.stat().st_rdev
        dev = os.major(number) << 20 | os.minor(number)
        return self._under_tracer(["bpftrace", "-B", "line", "-e", _PRINTF, str(dev)], b"ready\n")

    def empty_programs(self) -> float:
        python = ["env", f"PYTHONPATH={probe_directory() / 'bcc'}", "/usr/bin/python3", "-Bc"]
        return self._under_tracer([*python, _EMPTY_PROGRAMS], b"ready\n")

    def biosnoop(self) -> float:
        search = f"{os.environ['PATH']}:/usr/sbin:/usr/share/bcc/tools"
        program = shutil.which("biosnoop-bpfcc") or shutil.which("biosnoop", path=search)
        if not program:
            raise UnavailableError("it is not installed")
        command = ["env", "PYTHONUNBUFFERED=1", program, "-d", self._scratch.disk.name]
        return self._under_tracer(command, b"LAT(ms)")

    def _under_tracer(self, tracer: list[str], ready: bytes) -> float:
        with running([*_WITH_TRACEFS, *tracer], self._work / "tracer.log", ready):
            return self.untraced()


def _ratios(
    runs: _Runs, tracers: dict[str, Callable[[], float]], rounds: int
) -> dict[str, list[float]]:
    ratios: dict[str, list[float]] = {name: [] for name in tracers}
    before = runs.untraced()
    for _ in range(rounds):
        for name in list(ratios):
            try:
                traced = tracers[name]()
            except UnavailableError as reason:
                print(f"{name} does not run here: {reason}", file=sys.stderr)
                del ratios[name]
                continue
            after = runs.untraced()
            ratios[name].append(2 * traced / (before + after))
            before = after
    return ratios


def run(work: Path, scale: float) -> Iterator[Row]:
    """Measure IOPS under each tracer, as a share of untraced IOPS. Then the other probes."""
    with loaded_disk() as scratch:
        runs = _Runs(scratch, work)
        with_target: dict[str, Callable[[], float]] = {
            "record, default": runs.recorded,
            "record --mode summary": functools.partial(runs.recorded, "--mode=summary"),
        }
        others: dict[str, Callable[[], float]] = {
            "record --mode summary --backend bpftrace": functools.partial(
                runs.recorded, "--mode=summary", "--backend=bpftrace"
            ),
            "peer: three empty programs on raw tracepoints": runs.empty_programs,
            "peer: bpftrace, a printf per request": runs.printf,
            "peer: bcc's biosnoop": runs.biosnoop,
        }
        ratios = _ratios(runs, with_target | others, max(round(_ROUNDS * scale), 1))
        yield Row("overhead: untraced 4 KiB random reads", "IOPS", runs.untraced())
    for name, found in ratios.items():
        yield Row(
            f"overhead: {name} ({min(found):.2f} to {max(found):.2f})",
            "of untraced IOPS",
            statistics.median(found),
            at_least=_TARGET if name in with_target else None,
        )
    yield Row("overhead: record, default, worst run", "of reads kept", min(runs.kept), at_least=1)
    yield from cost_rows(work, scale)
    yield from flood_rows(work, scale)
