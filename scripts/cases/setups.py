# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The trees, file systems and disks of the cases. docs/policies.md lists the stand-ins."""

import dataclasses
import random
from collections.abc import Sequence

import polars as pl
from msgspec.structs import replace

from seekscope.disk.models import DISKS, DiskSpec
from seekscope.lab.trees import PlannedEntry, ports_tree
from seekscope.policies.shape import Shape
from seekscope.replay.workload import Workload

__all__ = ["HAWK", "ext2", "ffs", "filled", "ports", "workload_of"]

# The report says only that it was slower: the Barracuda of the same years, at 5400 rpm.
HAWK: DiskSpec = replace(DISKS["barracuda-2lp"], rpm=5400, transfer_mb_s=4.5)

_PORTS_DIRS = 6596


def workload_of(entries: Sequence[PlannedEntry]) -> Workload:
    """Unpacking `entries` just below the root of a file system."""
    rows = {entry.path: row for row, entry in enumerate(entries)}
    places = [entry.path.rpartition("/") for entry in entries]
    tree = pl.DataFrame(
        {
            "parent": [rows.get(parent) for parent, _, _ in places],
            "name": [name.encode() for _, _, name in places],
            "kind": ["dir" if entry.is_dir else "file" for entry in entries],
            "depth": [entry.path.count("/") for entry in entries],
            "size": [entry.size for entry in entries],
        }
    )
    return Workload.of_tree(tree.with_columns(flags=0), depth=1)


def ports(dirs: int, files: int, kilobytes: int) -> Workload:
    """A ports-like tree with just these totals."""
    entries = list(ports_tree(dirs / _PORTS_DIRS).entries)
    models = [entry for entry in entries if not entry.is_dir]
    extra = random.Random(0).sample(models, files - len(models))
    entries += [entry._replace(path=f"{entry.path}.orig") for entry in extra]
    scale = kilobytes * 1024 / sum(entry.size for entry in entries)
    entries = [entry._replace(size=round(entry.size * scale)) for entry in entries]
    return workload_of(sorted(entries, key=lambda entry: entry.path.split("/")))


def ffs(groups: int, group_bytes: int, disk_bytes: int = 0) -> Shape:
    """4.4BSD's file system: 8 KiB blocks, 1 KiB fragments and an inode for every 4 KiB."""
    return Shape(
        size=groups * group_bytes,
        group_bytes=group_bytes,
        inodes_per_group=group_bytes // 4096,
        block_bytes=8192,
        fragment_bytes=1024,
        inode_bytes=128,
        inode_chunk_bytes=8192,
        disk_bytes=disk_bytes,
    )


def filled(shape: Shape, workload: Workload, share: float) -> Shape:
    """`shape` with as many other files as make it `share` full once it has the tree."""
    fragments = (pl.col("size") / shape.fragment_bytes).ceil().clip(lower_bound=1)
    own = workload.tree.select(fragments.sum()).item() * shape.fragment_bytes
    return dataclasses.replace(shape, fill=max(share - own / shape.size, 0))


def ext2(block_bytes: int) -> Shape:
    """ext2 on the first 8 GiB of a 45 GB disk, with an inode for every 16 KiB."""
    group_bytes = 8 * block_bytes**2
    return Shape(
        size=8 << 30,
        group_bytes=group_bytes,
        inodes_per_group=group_bytes // 16384,
        block_bytes=block_bytes,
        fragment_bytes=block_bytes,
        inode_bytes=128,
        inode_chunk_bytes=block_bytes,
        disk_bytes=45 * 10**9,
    )
