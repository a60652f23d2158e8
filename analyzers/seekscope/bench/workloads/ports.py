# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Unpack, read, list and remove a tree of many small directories."""

import msgspec

from seekscope.bench.plan import Phase, Plan, read_tree
from seekscope.lab.trees import ports_tree

EXERCISES = r"ialloc|orlov|dirpref|dialloc|valloc|new_inode|find_group|mkdir|atime|readdir"


class Parameters(msgspec.Struct):
    """There are none."""


def plan(scale: float, seed: int, parameters: Parameters) -> Plan:
    """At scale 1, the tree on which the dirpref policy was measured."""
    phases = [
        Phase("untar", 'tar -xf "$DATA/ports.tar"'),
        read_tree("tar", "ports"),
        Phase("find", "find ports >/dev/null"),
        Phase("rm", "rm -rf ports"),
    ]
    return Plan(phases, {"ports.tar": ports_tree(scale, seed)})
