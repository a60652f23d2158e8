# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How long the command line takes to start."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import SEEKSCOPE, Row, median_costs

SCALES = (1,)


def run(work: Path, scale: float) -> Iterator[Row]:
    """Time --help, beside a Python that only imports the argument parser."""
    ours, theirs = median_costs(
        [SEEKSCOPE, "--help"], [sys.executable, "-c", "import typer"], runs=11
    )
    yield Row("`--help`", "s", ours.seconds, at_most=0.3)
    yield Row("`--help`", "s", ours.seconds, "import typer", theirs.seconds)
