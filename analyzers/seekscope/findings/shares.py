# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How much of a report's headline time each finding accounts for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.dead_time import elapsed_seconds
from seekscope.analyses.headline import disk_time
from seekscope.analyses.tree_source import walked_tree
from seekscope.base.units import SECTOR

# The time that a rule's cost is part of: that of the walk, of the traced requests, of the whole
# recorded run, or of work that is still to come. "busy" is the requests' time as it was measured.
PartOf = Literal["walk", "requests", "busy", "run", "future"]


@dataclass(frozen=True)
class _TracedWalk:
    """The traced reads of the tree's own blocks."""

    seconds: float  # Modelled.
    coverage: float  # The share of the walk's bytes that they amount to, up to 1.


def share_of_headline(assessment: Assessment, cost: float, part_of: PartOf) -> float | None:
    """Return the share of the disk time that `cost` is, or for "run" that of the run's time."""
    if part_of == "run":
        elapsed = elapsed_seconds(assessment)
        return min(cost / elapsed, 1) if elapsed else None
    time = assessment.of(disk_time)
    if time is None or part_of == "future":
        return None
    if part_of == "busy":
        return min(cost / time.measured, 1) if time.measured else None
    if part_of == "walk" and time.of == "requests":
        tree, traced = assessment.of(walked_tree), assessment.of(_traced_walk)
        if tree is None or traced is None:
            return None
        # The recorded reader gains only as far as it read the tree, and was as slow as the walk.
        without_fault = (tree.layout.walk_seconds - cost) * traced.coverage
        cost = max(min(cost * traced.coverage, traced.seconds - without_fault), 0)
    return min(cost / time.whole, 1)


def _traced_walk(assessment: Assessment) -> _TracedWalk | None:
    tree, filesystem = assessment.of(walked_tree), assessment.filesystem
    if tree is None or tree.walk.is_empty() or assessment.manifest.mode == "summary":
        return None
    starts, lengths = tree.walk.select("offset", "length").sort("offset").to_numpy().T
    furthest_ends, seconds, fetched = np.maximum.accumulate(starts + lengths), 0.0, 0
    for part in assessment.requests.parts():
        reads = part.filter(op="read")
        if not filesystem.why_unmatched():  # If they cannot be matched, any read may be the tree's.
            offsets = filesystem.addresses.offsets(
                reads["disk"].to_numpy().astype(np.int64), reads["sector"].to_numpy() * SECTOR
            )
            below = np.searchsorted(starts, offsets, side="right") - 1
            reads = reads.filter((below >= 0) & (offsets < furthest_ends[below]))
        seconds += float(reads["seconds"].sum())
        fetched += int(reads["sectors"].to_numpy().sum(dtype=np.int64)) * SECTOR
    return _TracedWalk(seconds, min(fetched / float(lengths.sum(dtype=float)), 1))
