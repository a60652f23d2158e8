# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How long a review takes on loop devices, with every option at its default."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import SEEKSCOPE, Row, UnavailableError, measure, require

SCALES = (1,)


def run(work: Path, scale: float) -> Iterator[Row]:
    """Review ext4 against itself. A smaller `scale` shrinks the workload."""
    require("bpftrace", "mkfs.ext4")
    if os.geteuid():
        raise UnavailableError("needs root")
    side = work / "ext4.toml"
    side.write_text('fs = "ext4"\n')
    size = [] if scale == 1 else ["--scale", f"{0.2 * scale:g}"]
    cost = measure([SEEKSCOPE, "review", "--base", side, "--candidate", side, *size])
    yield Row("review of the ports workload", "s", cost.seconds, at_most=120)
