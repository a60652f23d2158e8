# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Whether a flight recording stays flat for ten minutes, and holds a stall in its last one."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks._load import fio_command, loaded_disk, mebibytes, running
from benchmarks.harness import SEEKSCOPE, Command, Row
from seekscope.lab.scratch import scratch_filesystem

SCALES = (1,)

_SECONDS = 600
_SAMPLES = 100
_STALL_AT = 95
_STALL_SECONDS = 3
_GROWTH = 1.05


def _stall(backing: Path) -> float:
    """Hold up the writes to the images in `backing`, and return for how long."""
    subprocess.run(["fsfreeze", "-f", backing], check=True)
    began = time.monotonic()
    try:
        time.sleep(_STALL_SECONDS)
    finally:
        subprocess.run(["fsfreeze", "-u", backing], check=True)
    return time.monotonic() - began


def _stored_mebibytes(directory: Path) -> float:
    total = 0
    for file in directory.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_size
    return total / (1 << 20)


def run(work: Path, scale: float) -> Iterator[Row]:
    """Keep a tenth of the run, and compare the peak of the ninth tenth with that of the third.

    The stretch is dropped a twentieth at a time, so its size goes up and down by that much.
    """
    seconds, output, spool = _SECONDS * scale, work / "flight.seek", work / "spool"
    samples: dict[str, list[float]] = {"memory": [], "disk": []}
    spool.mkdir()
    with (
        loaded_disk() as outer,
        scratch_filesystem("ext4", 128 << 20, directory=outer.path) as scratch,
        mock.patch.dict(os.environ, TMPDIR=str(spool)),
    ):
        (scratch.path / "data").write_bytes(os.urandom(64 << 20))
        scratch.remount()
        load = fio_command(scratch, seconds, work / "fio.json", "--rw=randrw", "--rate_iops=1500")
        record: Command = [SEEKSCOPE, "record", scratch.path, "-o", output]
        record = [*record, "--last", f"{seconds / 10}s"]
        with running(record, work / "record.log", b"Ctrl-C") as pid, subprocess.Popen(load):
            for index in range(_SAMPLES):
                if index == _STALL_AT:
                    stalled = _stall(outer.path)
                time.sleep(seconds / _SAMPLES)
                samples["memory"].append(mebibytes(pid))
                samples["disk"].append(_stored_mebibytes(spool))
    for name, sizes in samples.items():
        yield Row(
            f"record --last, {name} after {0.9 * seconds:.0f} s at 3,000 requests/s",
            "MiB",
            max(sizes[80:90]),
            f"after {0.3 * seconds:.0f} s",
            max(sizes[20:30]),
            at_most=_GROWTH,
        )
    findings = json.loads(subprocess.check_output([SEEKSCOPE, "report", output, "--json"]))[
        "findings"
    ]
    found = sum(each["cost_seconds"] for each in findings if each["id"] == "disk-stall")
    yield Row("the stall in that capture", "s", found, "a stopwatch", stalled, 1.1, 0.9)
