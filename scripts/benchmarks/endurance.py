# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Whether memory stays flat while `record` and `serve` run for ten minutes under a steady load."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks._load import fio_command, fio_iops, loaded_disk, mebibytes, running
from benchmarks.harness import SEEKSCOPE, Row
from seekscope.capture.reader import open_capture

SCALES = (1,)

_SECONDS = 600
_IOPS = 3000
_SAMPLES = 100
_GROWTH = 1.05


def run(work: Path, scale: float) -> Iterator[Row]:
    """Compare memory in the last tenth of the run with that in the second tenth."""
    seconds, output, report = _SECONDS * scale, work / "long.seek", work / "fio.json"
    samples: dict[str, list[float]] = {"record": [], "serve": []}
    with loaded_disk() as scratch, contextlib.ExitStack() as stack:
        record: list[str | Path] = [SEEKSCOPE, "record", scratch.path, "-o", output, "-d", "0"]
        serve: list[str | Path] = [SEEKSCOPE, "serve", scratch.path, "--listen", "0"]
        pids = {
            "record": stack.enter_context(running(record, work / "record.log", b"Ctrl-C")),
            "serve": stack.enter_context(running(serve, work / "serve.log", b"/metrics")),
        }
        with subprocess.Popen(fio_command(scratch, seconds, report, f"--rate_iops={_IOPS}")):
            for _ in range(_SAMPLES):
                time.sleep(seconds / _SAMPLES)
                for name, pid in pids.items():
                    samples[name].append(mebibytes(pid))
    tenth = _SAMPLES // 10
    for name, sizes in samples.items():
        yield Row(
            f"{name} with its tracers, after {seconds:.0f} s at {_IOPS:,} requests/s",
            "MiB",
            statistics.median(sizes[-tenth:]),
            f"after {seconds / 5:.0f} s",
            statistics.median(sizes[tenth : 2 * tenth]),
            at_most=_GROWTH,
        )
    with open_capture(output) as capture:
        sectors = sum(
            part.filter(op="read")["sectors"].sum()
            for part in capture.parts("io", ["op", "sectors"])
        )
    yield Row(
        "reads in that capture", "reads", int(sectors) // 8, "fio", fio_iops(report)[1], at_least=1
    )
