# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Make every directory of a tree before any of its files, as a web cache does, and read it."""

from seekscope.bench.workload import Phase, Planner, RunPlan, as_lines, tar_phase
from seekscope.lab.trees import TreePlan, source_tree


class DirsFirstPlanner(Planner):
    """Tests that a policy which keeps directories together still leaves room for their files."""

    exercises = r"dirpref|contigdirs|avgfpdir"

    def plan(self, scale: float, seed: int) -> RunPlan:
        entries = source_tree(scale, seed).entries
        phases = [
            Phase("mkdir", 'xargs mkdir <"$DATA/dirs"'),
            Phase("fill", 'tar -xf "$DATA/files.tar"'),
            tar_phase("read", "src"),
        ]
        directories = as_lines(entry.path for entry in entries if entry.is_dir)
        files = TreePlan([entry for entry in entries if not entry.is_dir])
        return RunPlan(phases, {"dirs": directories, "files.tar": files})
