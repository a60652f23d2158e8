# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the allocation and name probes cost, and whether they keep up, on disks in memory."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import SEEKSCOPE, Row
from seekscope.capture.reader import open_capture
from seekscope.lab.scratch import Scratch, scratch_filesystem

_ROUNDS = 9
_TIMED_FILES = 50_000
_FLOOD_FILES = 300_000
_MEMORY = Path("/dev/shm")
# Creates files, each after a stat that misses, and writes how long that took. Then removes them.
_LOAD = """
import os, sys, time
os.mkdir(sys.argv[1])
os.chdir(sys.argv[1])
names = [f"file{number}" for number in range(int(sys.argv[2]))]
began = time.perf_counter()
for name in names:
    os.path.exists(name)
    os.close(os.open(name, os.O_CREAT))
    os.stat(name)
print(time.perf_counter() - began)
for name in names:
    os.unlink(name)
os.rmdir(sys.argv[1])
"""


def _load(directory: Path, files: int) -> list[str]:
    return [sys.executable, "-c", _LOAD, str(directory), str(files)]


def _record(scratch: Scratch, output: Path, *flags: str) -> list[str]:
    return [str(SEEKSCOPE), "record", str(scratch.path), "-o", str(output), "--force", *flags, "--"]


def _seconds(scratch: Scratch, wrapper: list[str], files: int) -> float:
    scratch.remount()
    command = [*wrapper, *_load(scratch.path / "timed", files)]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def cost_rows(work: Path, scale: float) -> Iterator[Row]:
    """Time a create-and-stat load under each probe. XFS has a name probe on every kernel."""
    files, output = round(_TIMED_FILES * scale), work / "load.seek"
    ways = [(probe, backend) for backend in ("bcc", "bpftrace") for probe in ("alloc", "names")]
    ratios: dict[tuple[str, str], list[float]] = {way: [] for way in ways}
    with scratch_filesystem("xfs", 2 << 30, directory=_MEMORY) as scratch:
        before = _seconds(scratch, [], files)
        for probe, backend in ways * max(round(_ROUNDS * scale), 1):
            flags = ("--probes", probe, "--backend", backend, "--mode", "full")
            traced = _seconds(scratch, _record(scratch, output, *flags), files)
            after = _seconds(scratch, [], files)
            ratios[probe, backend].append((before + after) / 2 / traced)
            before = after
    yield Row("overhead: untraced create and stat, XFS", "files/s", files / before)
    for (probe, backend), found in ratios.items():
        job = f"overhead: {probe} probe, {backend} ({min(found):.2f} to {max(found):.2f})"
        yield Row(job, "of untraced files/s", statistics.median(found))


def flood_rows(work: Path, scale: float) -> Iterator[Row]:
    """Count what a default recording misses of two unpaced processes that create and remove."""
    each, output = round(_FLOOD_FILES * scale / 2), work / "flood.seek"
    # XFS frees inodes in the background, and a freeze waits for that.
    both = '"$@" "$0/a" {0} & "$@" "$0/b" {0}; wait; fsfreeze -f "$0"; fsfreeze -u "$0"'
    for fs in ("ext4", "xfs"):
        with scratch_filesystem(fs, 8 << 30, directory=_MEMORY) as scratch:
            load = ["sh", "-c", both.format(each), str(scratch.path), sys.executable, "-c", _LOAD]
            subprocess.run([*_record(scratch, output), *load], check=True, capture_output=True)
        with open_capture(output) as capture:
            events = capture.table("allocs")["event"]
            inodes = int(events.is_in(["inode", "free_inode"]).sum())
            missing = abs(4 * (each + 1) - inodes) + capture.manifest.lost_events
            seconds = capture.manifest.seconds or 1
        job = f"overhead: {2 * each:,} files made and removed, {fs}"
        yield Row(job, "allocation events/s", len(events) / seconds)
        yield Row(job, "events missing", missing, at_most=0)
