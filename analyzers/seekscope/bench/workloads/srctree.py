# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Copy in a source tree, whose files have several blocks each, and read it."""

import msgspec

from seekscope.bench.plan import Phase, Plan, read_tree
from seekscope.lab.trees import source_tree

EXERCISES = (
    r"balloc|blkpref|alloccg|mapsearch|bmap|extent|indirect|goal|readahead|readpage|cluster"
    r"|xfs_alloc|(ffs|ext2)_alloc$"
)


class Parameters(msgspec.Struct):
    """There are none."""


def plan(scale: float, seed: int, parameters: Parameters) -> Plan:
    """The copy comes from a tar file, so that the source adds nothing to the trace."""
    phases = [Phase("copy", 'tar -xf "$DATA/src.tar"'), read_tree("read", "src")]
    return Plan(phases, {"src.tar": source_tree(scale, seed)})
