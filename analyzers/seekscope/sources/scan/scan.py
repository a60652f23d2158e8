# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning a scan of a mounted tree into a capture."""

import dataclasses
from pathlib import Path

import numpy as np
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.capture.addresses import group_of_inode
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table
from seekscope.sources.agent.queries import describe
from seekscope.sources.scan.caveats import add_caveats, no_layout_reason, unplaced_warnings
from seekscope.sources.scan.inodes import InodeMap, map_inodes
from seekscope.sources.scan.program import Output, Progress, ScanOptions, run_scanner
from seekscope.sources.scan.space import read_space
from seekscope.sources.scan.tree import ScannedTree, build_tree


@dataclasses.dataclass(frozen=True)
class Listing:
    """Every entry of a tree, and the ids of those whose contents are not among them."""

    capture: Capture
    unreadable: list[int]
    mounts: list[int]
    warnings: list[str]  # Those that bear on the order.


def scan_tree(
    path: Path, options: ScanOptions | None = None, *, progress: Progress | None = None
) -> Capture:
    """Return the layout of the tree at `path`: the tables files, extents, free and regions.

    It needs no privilege and reads no file's contents. `progress` gets (done, total or None).
    """
    options = options or ScanOptions()
    manifest = describe(path, options.host)
    if reason := no_layout_reason(manifest):
        raise _no_layout(path, reason)
    output = run_scanner(path, options, progress)
    tree = build_tree(output)
    if tree.unmappable:
        raise _no_layout(path, "its file system does not tell where its blocks are")
    return _capture(path, options, manifest, output, tree)


def _no_layout(path: Path, reason: str) -> SeekscopeError:
    return SeekscopeError(
        f"{printable(path)} has no disk layout: {reason}",
        "Name a directory on a disk file system, such as ext4, XFS or UFS.",
    )


def list_tree(path: Path, *, progress: Progress | None = None) -> Listing:
    """Scan for a backup: mount points are kept, and a file system with no layout is listed too."""
    options = ScanOptions(space=False)
    manifest = describe(path, None)
    reason = no_layout_reason(manifest)
    output = run_scanner(path, options, progress, mapped=not reason)
    tree = build_tree(output, keep_mounts=True)
    capture = _capture(path, options, manifest, output, tree)
    if reason:
        warnings = [f"There is no disk order, so this is inode order: {reason}."]
    else:
        warnings = unplaced_warnings(tree.files)
    return Listing(capture, tree.unreadable, tree.mounts, warnings)


def _capture(
    path: Path, options: ScanOptions, manifest: Manifest, output: Output, tree: ScannedTree
) -> Capture:
    assert manifest.filesystem
    manifest.source, manifest.probes, manifest.skipped = "scan", ["layout"], tree.skipped
    free, regions = read_space(output)
    if error := output.facts.get("space_error"):
        manifest.not_recorded["free"] = f"the file system gives no map of its space ({error})"
        free, regions = free.clear(), regions.clear()
    elif not options.space:
        manifest.not_recorded["free"] = "it was not asked for"
    # Without root the size is that of statfs, which leaves out metadata.
    mapped = max(sum(rows.row(-1)[:2]) if rows.height else 0 for rows in (free, regions))
    manifest.filesystem.size = max(manifest.filesystem.size or 0, mapped) or None
    inodes = map_inodes(manifest.filesystem, output.facts, regions)
    if inodes:
        manifest.filesystem.geometry = inodes.geometry
    files = _with_inodes(tree.files, inodes)
    add_caveats(manifest, files, inodes)
    tables: dict[Table, pl.DataFrame] = {
        "files": files,
        "extents": tree.extents,
        "free": free,
        "regions": regions,
    }
    name = f"{printable(options.host)}:{printable(path)}" if options.host else printable(path)
    return Capture.from_tables(manifest, tables, name)


def _with_inodes(files: pl.DataFrame, inodes: InodeMap | None) -> pl.DataFrame:
    if inodes is None:
        return files
    return files.with_columns(
        inode_offset=inodes.offsets(files["ino"].to_numpy().astype(np.int64)),
        group=group_of_inode(inodes.geometry, pl.col("ino")).cast(pl.UInt32),
    )
