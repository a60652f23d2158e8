# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Replace part of a source tree's files, round after round, then read it."""

import random
from typing import Annotated

import msgspec

from seekscope.bench.plan import Phase, Plan, lines, read_tree
from seekscope.lab.trees import PlannedEntry, TreePlan, source_tree

EXERCISES = r"free|truncate|discard|unlink|evict"

# Freed blocks can be used again only once the removal is on the disk.
_CHURN = """for gone in "$DATA"/gone-*; do
    xargs rm <"$gone"
    $SYNC
    tar -xf "$DATA/new-${gone##*-}.tar"
    $SYNC
done"""


class Parameters(msgspec.Struct):
    """Each of `rounds` replaces the share `churn` of the files."""

    rounds: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    churn: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.1


def plan(scale: float, seed: int, parameters: Parameters) -> Plan:
    """A replaced file takes the size of another, so it seldom fits the hole that it left."""
    draw = random.Random(f"aging {seed}")
    tree = source_tree(scale, seed)
    files = [entry for entry in tree.entries if not entry.is_dir]
    data: dict[str, TreePlan | str] = {"src.tar": tree}
    for number in range(parameters.rounds):
        gone = draw.sample(files, max(1, round(len(files) * parameters.churn)))
        data[f"gone-{number:04d}"] = lines(entry.path for entry in gone)
        data[f"new-{number:04d}.tar"] = TreePlan(
            [PlannedEntry(entry.path, is_dir=False, size=draw.choice(files).size) for entry in gone]
        )
    fill = Phase("fill", 'tar -xf "$DATA/src.tar"', measured=False)
    return Plan([fill, Phase("churn", _CHURN), read_tree("read", "src")], data)
