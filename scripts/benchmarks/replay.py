# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Replaying a source tree of a million files, one policy at a time."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import SEEKSCOPE, Row, measure
from cases.setups import workload_of
from seekscope.capture.writer import save_capture
from seekscope.lab.trees import source_tree
from seekscope.policies.shape import Shape
from seekscope.replay.result import capture_of
from seekscope.replay.tuned_policy import DEFAULT_POLICIES, choose_policy

SCALES = (0.1, 1)  # Ten million files would take most of an hour, and over 10 GiB.

_FILES = 1_000_000
_SOURCE_TREE_FILES = 6000
_SHAPE = Shape().changed(size=256 << 30)


def run(work: Path, scale: float) -> Iterator[Row]:
    """Time each replay, and the whole command, which also ages and prices what it replayed."""
    tree = source_tree(scale * _FILES / _SOURCE_TREE_FILES)
    workload, files = workload_of(tree.entries), f"{tree.files:,} files"
    del tree
    scan = work / "tree.seek"
    for policy in DEFAULT_POLICIES:
        started = time.perf_counter()
        layout = capture_of(choose_policy(policy).replay(workload, _SHAPE), policy)
        yield Row(f"replay, {policy}, {files}", "s", time.perf_counter() - started, at_most=60)
        if policy == "ffs-dirpref":
            save_capture(layout, scan)
    cost = measure([SEEKSCOPE, "whatif", scan, "--policy", "ffs-dirpref", "--json"])
    yield Row(f"whatif, one policy, {files}", "s", cost.seconds)
    yield Row(f"whatif, one policy, {files}", "MiB", cost.mebibytes)
