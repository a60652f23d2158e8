# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The layout of a tree on ZFS. It needs root, and no Python on the host."""

import os
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable
from seekscope.base.programs import Program, with_refusal
from seekscope.base.units import SECTOR
from seekscope.capture.manifest import OTHER_MOUNTS, Manifest
from seekscope.capture.schema import Table
from seekscope.sources.scan.program import Progress, ScannerOutput, ScanOptions
from seekscope.sources.scan.tree import ScannedTree, build_tree
from seekscope.sources.zfs.space import read_metaslabs
from seekscope.sources.zfs.tree import Dataset, dnode_blocks, list_dataset
from seekscope.sources.zfs.zdb import run_zdb

_NOT_ROOT = 77
# zdb reads the disks, so what is only in memory is written out first. This prints the number of
# mounts below the path, the path's inode, and then that of its directory if it is a file.
_PREPARE = f"""
PATH=$PATH:/usr/sbin:/sbin
[ "$(id -u)" = 0 ] || exit {_NOT_ROOT}
real=$(realpath -- "$2") && zpool sync "$1" || exit
mount | grep -F " on ${{real%/}}/" | grep -vcF " on / "
ls -di -- "$real" | head -n 1
[ -d "$real" ] || ls -di -- "$(dirname -- "$real")" | head -n 1
"""


@dataclass
class ZfsScan:
    """What zdb told of a tree and of its pool."""

    output: ScannerOutput
    tree: ScannedTree
    tables: dict[Table, pl.DataFrame]  # Those that do not come from `output`.


def scan_zfs(
    path: Path, manifest: Manifest, options: ScanOptions, progress: Progress | None
) -> ZfsScan:
    """Return the layout of the tree at `path`, whose dataset `manifest` describes."""
    assert manifest.filesystem
    if manifest.settings.get("zfs.encryption", "off") != "off":
        raise SeekscopeError(
            f"{printable(path)} lies on an encrypted dataset, whose directories zdb cannot read",
            "A recording still ties its requests to files.",
        )
    name = os.fsdecode(from_printable(manifest.filesystem.device or ""))
    last_snapshot = int(manifest.settings.get("zfs.last_snapshot_txg", 0))
    dataset = Dataset(
        name, options.host, last_snapshot, manifest.filesystem.fragment_bytes or SECTOR
    )
    mounts, *file, root = _prepare(path, dataset)
    output = list_dataset(dataset, root, file[0] if file else None, progress)
    tree = build_tree(output)
    if not tree.files.height:
        raise SeekscopeError(f"zdb does not find {printable(path)} in {printable(name)}")
    if mounts:  # zdb shows the directories that they cover.
        tree.skipped[OTHER_MOUNTS] = mounts
    tables: dict[Table, pl.DataFrame] = {"nodes": dnode_blocks(dataset, tree.files)}
    try:
        if options.space:
            # -mmm would load each metaslab, which is slow and can abort on a pool in use.
            lines = run_zdb(["-mm", dataset.pool], options.host)
            log = run_zdb(["-mmmm", "-L", dataset.pool, "0", "0"], options.host)
            tables["metaslabs"] = read_metaslabs(lines, log)
    except SeekscopeError as error:
        output.facts["space_error"] = error.problem
    return ZfsScan(output, tree, tables)


def _prepare(path: Path, dataset: Dataset) -> list[int]:
    command = ["sh", "-c", _PREPARE, "sh", dataset.pool, os.fspath(path)]
    with Program(command, dataset.host, as_root=True) as program:
        lines = program.stdout.readall().splitlines()
        if program.wait() == _NOT_ROOT:
            raise SeekscopeError(
                f"{printable(path)} is on zfs, where only root can find blocks",
                with_refusal("Run it with sudo or doas.", program.root_refusal),
            )
        if len(lines) < 2:
            raise program.failure(f"the scan of {printable(path)}")
    return [int(line.split()[0]) for line in lines]
