# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Copy in a source tree, whose files have several blocks each, and read it."""

from seekscope.bench.workload import Phase, Planner, RunPlan, tar_phase
from seekscope.lab.trees import source_tree


class SrctreePlanner(Planner):
    """The copy comes from a tar file, so that reading the source adds nothing to the trace."""

    exercises = (
        r"balloc|blkpref|alloccg|mapsearch|bmap|extent|indirect|goal|readahead|readpage|cluster"
        r"|xfs_alloc|(ffs|ext2)_alloc$"
    )

    def plan(self, scale: float, seed: int) -> RunPlan:
        phases = [Phase("copy", 'tar -xf "$DATA/src.tar"'), tar_phase("read", "src")]
        return RunPlan(phases, {"src.tar": source_tree(scale, seed)})
