# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The cases' trees, file systems and disks. docs/policies.md lists what had to be assumed."""

import dataclasses
import random
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from seekscope.capture.reader import Capture
from seekscope.capture.writer import save_capture
from seekscope.disk.models import DISKS, DiskSpec
from seekscope.lab.trees import PlannedEntry, ports_tree
from seekscope.policies.shape import Shape
from seekscope.replay.scenario import Scenario
from seekscope.replay.tuned_policy import choose_policy
from seekscope.replay.workload import Workload
from seekscope.replay.write_cost import DEFAULT_CACHE_BYTES
from seekscope.whatif.comparison import LayoutCosts, Replayer

# The report says only that it was slower: the Barracuda of the same years, at 5400 rpm.
HAWK: DiskSpec = replace(DISKS["barracuda-2lp"], rpm=5400, transfer_mb_s=4.5)

_PORTS_DIRS = 6596


def workload_of(entries: Sequence[PlannedEntry]) -> Workload:
    """Return a workload that unpacks `entries` just below the root of a file system."""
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
    """Return a workload that unpacks a ports-like tree with exactly these totals."""
    entries = list(ports_tree(dirs / _PORTS_DIRS).entries)
    originals = [entry for entry in entries if not entry.is_dir]
    extra = random.Random(0).sample(originals, files - len(originals))
    entries += [entry._replace(path=f"{entry.path}.orig") for entry in extra]
    scale = kilobytes * 1024 / sum(entry.size for entry in entries)
    entries = [entry._replace(size=round(entry.size * scale)) for entry in entries]
    return workload_of(sorted(entries, key=lambda entry: entry.path.split("/")))


def ffs(groups: int, group_bytes: int, disk_bytes: int = 0) -> Shape:
    """Return 4.4BSD's geometry: 8 KiB blocks, 1 KiB fragments and an inode for every 4 KiB."""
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
    """Return `shape` with enough other files to be `share` full once it has the tree."""
    fragments = (pl.col("size") / shape.fragment_bytes).ceil().clip(lower_bound=1)
    own = workload.tree.select(fragments.sum()).item() * shape.fragment_bytes
    return dataclasses.replace(shape, fill=max(share - own / shape.size, 0))


def ext2(block_bytes: int) -> Shape:
    """Return ext2 on the first 8 GiB of a 45 GB disk, with an inode for every 16 KiB."""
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


class CaseReplayer:
    """Replays one workload on one file system, and saves each layout if it has a `directory`."""

    def __init__(
        self,
        directory: Path | None,
        label: str,
        workload: Workload,
        shape: Shape,
        disk: DiskSpec,
        cache_bytes: int = DEFAULT_CACHE_BYTES,
    ) -> None:
        self.layouts: dict[str, Capture] = {}
        self._directory, self._label = directory, label
        self._replayer = Replayer(Scenario(workload, shape), disk, cache_bytes=cache_bytes)

    def __call__(self, policy: str) -> LayoutCosts:
        return self._replayer.costs(choose_policy(policy), self._keep)

    def _keep(self, layout: Capture) -> None:
        self.layouts[layout.name] = layout
        if self._directory:
            save_capture(layout, self._directory / f"{self._label}-{layout.name}.seek", force=True)


def in_mode(seconds: dict[str, float] | None, mode: str) -> float:
    """Return a replay's write time in `mode`. Only a real layout's can be unknown."""
    assert seconds
    return seconds[mode]
