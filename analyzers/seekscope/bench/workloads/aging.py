# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Replace part of a source tree's files, round after round, then read it."""

import random
from typing import Annotated

import msgspec

from seekscope.bench.workload import Phase, Planner, RunPlan, as_lines, tar_phase
from seekscope.lab.trees import TreePlan, source_tree

# Freed blocks can be used again only once the removal is on the disk.
_CHURN = """for gone in "$DATA"/gone-*; do
    xargs rm <"$gone"
    $SYNC
    tar -xf "$DATA/new-${gone##*-}.tar"
    $SYNC
done"""


class AgingPlanner(Planner):
    """Each of `rounds` replaces the share `churn` of the files.

    A new file gets another file's size, so it seldom fits the hole that the old one left.
    """

    exercises = r"free|truncate|discard|unlink|evict"
    rounds: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    churn: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.1

    def plan(self, scale: float, seed: int) -> RunPlan:
        rng = random.Random(f"aging {seed}")
        tree = source_tree(scale, seed)
        files = [entry for entry in tree.entries if not entry.is_dir]
        data: dict[str, TreePlan | str] = {"src.tar": tree}
        for number in range(self.rounds):
            replaced = rng.sample(files, max(1, round(len(files) * self.churn)))
            data[f"gone-{number:04d}"] = as_lines(entry.path for entry in replaced)
            resized = [entry._replace(size=rng.choice(files).size) for entry in replaced]
            data[f"new-{number:04d}.tar"] = TreePlan(resized)
        fill = Phase("fill", 'tar -xf "$DATA/src.tar"', measured=False)
        return RunPlan([fill, Phase("churn", _CHURN), tar_phase("read", "src")], data)
