# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Make every directory of a tree before any of its files, as a web cache does, and read it."""

import msgspec

from seekscope.bench.plan import Phase, Plan, lines, read_tree
from seekscope.lab.trees import TreePlan, source_tree

EXERCISES = r"dirpref|contigdirs|avgfpdir"


class Parameters(msgspec.Struct):
    """There are none."""


def plan(scale: float, seed: int, parameters: Parameters) -> Plan:
    """A policy that keeps directories together must still leave room for their files."""
    entries = source_tree(scale, seed).entries
    phases = [
        Phase("mkdir", 'xargs mkdir <"$DATA/dirs"'),
        Phase("fill", 'tar -xf "$DATA/files.tar"'),
        read_tree("read", "src"),
    ]
    directories = lines(entry.path for entry in entries if entry.is_dir)
    files = TreePlan([entry for entry in entries if not entry.is_dir])
    return Plan(phases, {"dirs": directories, "files.tar": files})
