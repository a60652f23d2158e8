# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Noticing an application that keeps its files outside the file system under test."""

from collections.abc import Iterator, Sequence

from seekscope.bench.results import BenchResult
from seekscope.bench.workload import APPLICATION
from seekscope.review.pairs import PairedResults
from seekscope.review.sequence import SIDES

_REMEDY = "Have it keep its files in the current directory."


def idle_doubts(pairings: Sequence[PairedResults]) -> Iterator[str]:
    """Yield a doubt for each command that neither made nor read anything on its file system."""
    for name, bench in _sides_that_seem_idle(pairings):
        if not bench.side.filesystem.logical_addresses:
            yield (
                f"The {name}'s command did not use the file system that it was started in. "
                f"{_REMEDY}"
            )


def idle_warnings(pairings: Sequence[PairedResults]) -> Iterator[str]:
    """Yield a warning instead on btrfs and ZFS, where a small file can lie in other metadata."""
    for name, bench in _sides_that_seem_idle(pairings):
        if bench.side.filesystem.logical_addresses:
            yield (
                f"The {name}'s command read nothing from the disk and wrote no file data, so it "
                f"may not have used the file system that it was started in. {_REMEDY}"
            )


def _sides_that_seem_idle(pairings: Sequence[PairedResults]) -> Iterator[tuple[str, BenchResult]]:
    for pairing in pairings:
        for name, bench in zip(SIDES, pairing, strict=True):
            if bench.workload == APPLICATION.name and _seems_idle(bench):
                yield name, bench


def _seems_idle(bench: BenchResult) -> bool:
    """Return whether the command caused no more than the writes that any unmounting does."""
    run = bench.runs[0]
    phase = run.phases[0]
    if phase.parts is None or phase.read_bytes or phase.parts.keys() & {"data", "directories"}:
        return False
    # Allocations are counted for the whole run, so after a setup they say nothing of the command.
    return bool(bench.side.setup) or not run.alloc.groups_used
