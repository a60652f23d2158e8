# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A hundred reviews of ext4 against itself: how many raise an alarm, and how many pass."""

import collections
import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.harness import SEEKSCOPE, Row, UnavailableError, require

SCALES = (1,)

_REVIEWS = 100
_AT_ONCE = 3  # They are each other's noise.


def run(work: Path, scale: float) -> Iterator[Row]:
    """Yield the counts. The tree is small, where a single seek weighs most."""
    require("bpftrace", "mkfs.ext4")
    if os.geteuid():
        raise UnavailableError("needs root")
    side = work / "ext4.toml"
    side.write_text('fs = "ext4"\n')

    def review(number: int) -> Any:
        options = ["--scale", "0.05", "--seed", str(100 * number), "--json"]
        command = [SEEKSCOPE, "review", "--base", str(side), "--candidate", str(side), *options]
        return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        reviews = list(threads.map(review, range(1, 1 + max(round(_REVIEWS * scale), 1))))
    verdicts = collections.Counter(each["verdict"] for each in reviews)
    alarms, job = verdicts["regression"] + verdicts["improvement"], f"{len(reviews)} self-reviews"
    yield Row(f"{job}: false alarms", "%", 100 * alarms / len(reviews), at_most=1)
    yield Row(f"{job}: passes", "%", 100 * verdicts["no-difference"] / len(reviews), at_least=90)
    yield Row(f"{job}: mean", "pairs", statistics.mean(r["totals"][0]["pairs"] for r in reviews))
