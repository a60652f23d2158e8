# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`whatif` on a million files, one policy at a time."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import SEEKSCOPE, Row, measure
from scripts.cases.setups import workload_of
from seekscope.capture.writer import save_capture
from seekscope.lab.trees import source_tree
from seekscope.policies.catalog import DEFAULT_POLICIES, choose_policy
from seekscope.policies.result import capture_of
from seekscope.policies.shape import Shape

__all__ = ["run"]

_FILES = 1_000_000
_FILES_AT_SCALE_1 = 6000


def run(work: Path, scale: float) -> Iterator[Row]:
    """Time the whole command: it also ages the tree, and prices it and the actual layout."""
    tree = source_tree(scale * _FILES / _FILES_AT_SCALE_1)
    replay = choose_policy("ffs-dirpref").replay(
        workload_of(tree.entries), Shape().changed(size=256 << 30)
    )
    scan = work / "tree.seek"
    save_capture(capture_of(replay, "ffs-dirpref"), scan)
    files = tree.files
    del tree, replay
    for policy in DEFAULT_POLICIES:
        cost = measure([SEEKSCOPE, "whatif", scan, "--policy", policy, "--json"])
        yield Row(f"whatif --policy {policy}, {files:,} files", "s", cost.seconds, at_most=60)
