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
    for name, bench in _idle_sides(pairings):
        if _shows_directories(bench):
            yield (
                f"The {name}'s command did not use the file system that it was started in. "
                f"{_REMEDY}"
            )


def idle_warnings(pairings: Sequence[PairedResults]) -> Iterator[str]:
    """Yield a warning for each command that may be idle, where its requests cannot prove it."""
    for name, bench in _idle_sides(pairings):
        if not _shows_directories(bench) and not bench.runs[0].phases[0].read_bytes:
            yield (
                f"The {name}'s command read nothing and wrote only metadata, so it may not have "
                f"used the file system that it was started in. {_REMEDY}"
            )


def _idle_sides(pairings: Sequence[PairedResults]) -> Iterator[tuple[str, BenchResult]]:
    """Yield the sides whose command has no allocation, file data or directory to its name."""
    for pairing in (each for each in pairings if each.base.workload == APPLICATION.name):
        for name, bench in zip(SIDES, pairing, strict=True):
            run = bench.runs[0]
            parts, made = run.phases[0].parts, run.alloc.groups_used and not bench.side.setup
            if parts is not None and not (made or parts.keys() & {"data", "directories"}):
                yield name, bench


def _shows_directories(bench: BenchResult) -> bool:
    """Return False if directories and small files lie among other metadata, as on btrfs."""
    return "metadata" not in (bench.runs[0].phases[0].parts or {})
