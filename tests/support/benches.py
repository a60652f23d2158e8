# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Results of `bench` with chosen figures, and sides as files."""

import json

from seekscope.bench.results import BenchResult, PhaseFigures, Run
from seekscope.bench.side import Side


def bench(workload="ports", *, emulated=False, **figures):
    """One phase, "tar", in which each figure has a list of values, one a run."""
    rows = [dict(zip(figures, row, strict=True)) for row in zip(*figures.values(), strict=True)]
    runs = [
        Run(seed=seed, phases=[PhaseFigures(name="tar", **row)], model="hdd", emulated=emulated)
        for seed, row in enumerate(rows)
    ]
    return BenchResult(workload=workload, scale=1, parameters={}, side=Side(fs="ext4"), runs=runs)


def side_file(path, fs="ext4", **keys):
    """Write a side of strings, paths and lists, which TOML spells as JSON does."""
    pairs = {"fs": fs, **keys}.items()
    path.write_text("".join(f"{key} = {json.dumps(value, default=str)}\n" for key, value in pairs))
    return path


def phased(**seconds):
    """Several phases, each with its modelled seconds, one a run."""
    result = bench(modelled_seconds=next(iter(seconds.values())))
    for number, run in enumerate(result.runs):
        run.phases = [PhaseFigures(name=n, modelled_seconds=s[number]) for n, s in seconds.items()]
    return result
