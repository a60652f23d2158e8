# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Unpack, read, list and remove a tree of many small directories."""

from seekscope.bench.workload import Phase, Planner, RunPlan, tar_phase
from seekscope.lab.trees import ports_tree


class PortsPlanner(Planner):
    """At scale 1, the tree has the size of the one on which the dirpref policy was measured."""

    exercises = r"ialloc|orlov|dirpref|dialloc|valloc|new_inode|find_group|mkdir|atime|readdir"

    def plan(self, scale: float, seed: int) -> RunPlan:
        phases = [
            Phase("untar", 'tar -xf "$DATA/ports.tar"'),
            tar_phase("tar", "ports"),
            Phase("find", "find ports >/dev/null"),
            Phase("rm", "rm -rf ports"),
        ]
        return RunPlan(phases, {"ports.tar": ports_tree(scale, seed)})
