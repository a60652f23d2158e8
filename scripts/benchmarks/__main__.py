# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Measure seekscope beside its peers and print a Markdown table. A missed target exits with 1."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Row, UnavailableError
from seekscope.base.plugins import modules_of


def _figure(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number}x" if unit == "x" else f"{number} {unit}"


def _line(row: Row) -> str:
    unit = "x" if row.theirs else row.unit
    bounds = (("at most", row.at_most), ("at least", row.at_least))
    target = ", ".join(f"{name} {_figure(bound, unit)}" for name, bound in bounds if bound)
    cells = (
        row.job,
        _figure(row.ours, row.unit),
        f"{row.peer}: {_figure(row.theirs, row.unit)}" if row.theirs else "",
        _figure(row.bounded_figure, "x") if row.theirs else "",
        target if row.met else f"{target}: **missed**",
    )
    return f"| {' | '.join(cells)} |"


def main() -> int:
    """Run the jobs that the command line names, or all."""
    jobs = {name: job for name, job in modules_of("benchmarks").items() if hasattr(job, "run")}
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of: {', '.join(jobs)}")
    parser.add_argument(
        "--scale", type=float, action="append", help="times the usual size (default: 1, then 10)"
    )
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(jobs):
        parser.error(f"no job {', '.join(sorted(unknown))}")
    print("| Job | seekscope | Peer | Ratio | Target |\n|---|---|---|---|---|")
    met = True
    for name in options.jobs or jobs:
        for scale in options.scale or getattr(jobs[name], "SCALES", (1, 10)):
            try:
                with tempfile.TemporaryDirectory(prefix="seekscope-benchmark-") as work:
                    for row in jobs[name].run(Path(work), scale):
                        print(_line(row), flush=True)
                        met &= row.met
            except UnavailableError as reason:
                print(f"| {name} | not run: {reason} | | | |", flush=True)
                break
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
