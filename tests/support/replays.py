# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Small workloads for the tests of policies, `whatif` and `fix`."""

from scripts.cases.setups import ffs, workload_of
from seekscope.capture.writer import save_capture
from seekscope.lab.trees import PlannedEntry, ports_tree
from seekscope.replay.result import capture_of
from seekscope.replay.tuned_policy import choose_policy

SMALL = ffs(16, 8 << 20)


def ports(scale=0.03):
    return workload_of(ports_tree(scale).entries)


def flat(*sizes):
    files = [PlannedEntry(f"top/f{number}", False, size) for number, size in enumerate(sizes)]
    return workload_of([PlannedEntry("top", True), *files])


def replayed(policy, workload, shape=SMALL):
    return capture_of(choose_policy(policy).replay(workload, shape), policy)


def data_blocks(capture):
    """The block numbers of each regular file, in order."""
    block = capture.manifest.filesystem.block_bytes
    files = {}
    for file, offset, length in (
        capture.table("extents").filter(role="data").select("file", "offset", "length").rows()
    ):
        files.setdefault(file, []).extend(range(offset // block, -(-(offset + length) // block)))
    return list(files.values())


def saved(capture, directory):
    save_capture(capture, directory / "input.seek")
    return directory / "input.seek"
