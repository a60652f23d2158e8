# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning a scan of a mounted tree into a capture."""

import dataclasses
import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import format_count
from seekscope.capture.addresses import group_of_inode
from seekscope.capture.manifest import ONLY_FILE, OPEN_FOR_WRITING, READ_AHEAD_KIB, Manifest
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.capture.reader import Capture
from seekscope.capture.schema import FileFlag, Table
from seekscope.capture.tree import Tree
from seekscope.filesystems.filesystem import DIRECT_BLOCKS, InodeMap
from seekscope.filesystems.known import filesystem_of
from seekscope.sources.agent.connection import describe
from seekscope.sources.scan.btrfs import chunk_segments, tree_nodes
from seekscope.sources.scan.program import Progress, ScannerOutput, ScanOptions, run_scanner
from seekscope.sources.scan.space import read_space
from seekscope.sources.scan.tree import LEASED_FILES, ScannedTree, build_tree
from seekscope.sources.zfs.scan import scan_zfs

_POINTER_BYTES = 4  # In an indirect block of ext2 and ext3.
_NOTABLE_SHARE = 0.05


@dataclasses.dataclass(frozen=True)
class TreeListing:
    """Every entry of a tree, and the ids of the directories whose contents were not listed."""

    capture: Capture
    unreadable: list[int]
    mounts: list[int]
    warnings: list[str]  # Only those that affect the order.


def scan_tree(
    path: Path, options: ScanOptions | None = None, *, progress: Progress | None = None
) -> Capture:
    """Return the layout of the tree at `path`: the tables files, extents, free and regions.

    It needs no privilege and reads no file's contents. `progress` gets (done, total or None).
    """
    options = options or ScanOptions()
    manifest = describe(path, options.host)
    if reason := filesystem_of(manifest).why_no_layout():
        raise _no_layout(path, reason)
    if manifest.filesystem is None:
        raise _no_layout(path, "no mount is listed for it, as for a ZFS snapshot")
    if filesystem_of(manifest).is_scanned_by_zdb:
        zfs = scan_zfs(path, manifest, options, progress)
        return _capture(path, options, manifest, zfs.output, zfs.tree, zfs.tables)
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


def list_tree(
    path: Path, *, progress: Progress | None = None, prefetch: bool = False
) -> TreeListing:
    """List a tree for a backup. Unlike a scan, it keeps mount points and needs no disk layout."""
    options = ScanOptions(space=False, prefetch=prefetch)
    manifest = describe(path, None)
    reason = filesystem_of(manifest).why_unmapped()
    output = run_scanner(path, options, progress, mapped=not reason)
    if output.facts.get("only_file"):
        raise SeekscopeError(f"{printable(path)} is not a directory", "Name the top of a tree.")
    tree = build_tree(output, keep_mounts=True)
    capture = _capture(path, options, manifest, output, tree)
    if reason:
        warnings = [f"There is no disk order, so this is inode order: {reason}."]
    else:
        warnings = _unplaced_warnings(tree.files, tree.skipped)
    return TreeListing(capture, tree.unreadable, tree.mounts, warnings)


def _without_root(tree: ScannedTree) -> ScannedTree:
    """Return the scan of one file with an empty directory, as a read of the file lists none."""
    is_root = pl.int_range(pl.len()) == 0
    emptied = {name: pl.when(is_root).then(0).otherwise(name) for name in ("size", "flags")}
    files = tree.files.with_columns(**emptied).cast(tree.files.schema)
    return dataclasses.replace(tree, files=files, extents=tree.extents.filter(pl.col("file") > 0))


def _capture(
    path: Path,
    options: ScanOptions,
    manifest: Manifest,
    output: ScannerOutput,
    tree: ScannedTree,
    from_zdb: Mapping[Table, pl.DataFrame] | None = None,
) -> Capture:
    assert manifest.filesystem
    manifest.source, manifest.probes, manifest.skipped = "scan", ["layout"], tree.skipped
    manifest.started = f"{datetime.datetime.now(datetime.UTC):%Y-%m-%dT%H:%M:%SZ}"
    if output.facts.get("only_file"):
        manifest.settings[ONLY_FILE] = "yes"
        tree = _without_root(tree)
    free, regions = read_space(output)
    if error := output.facts.get("space_error"):
        manifest.not_recorded["free"] = f"the file system gives no map of its space ({error})"
        free, regions = free.clear(), regions.clear()
    elif not options.space:
        manifest.not_recorded["free"] = "it was not asked for"
    # Without root the size is that of statfs, which leaves out metadata.
    ends = [rows["offset"][-1] + rows["length"][-1] for rows in (free, regions) if rows.height]
    if not filesystem_of(manifest).logical_addresses:
        manifest.filesystem.size = max([manifest.filesystem.size or 0, *ends]) or None
    manifest.filesystem.segments += chunk_segments(output.facts)
    manifest.filesystem.features += output.facts.get("features", ())
    hidden_options = {*output.facts.get("options", ())} - {*manifest.filesystem.options}
    manifest.filesystem.options += hidden_options
    inodes = filesystem_of(manifest).map_inodes(output.facts, regions)
    if writing := output.facts.get("open_for_writing"):
        manifest.settings[OPEN_FOR_WRITING] = str(writing)
    if (read_ahead := output.facts.get("read_ahead_kib")) is not None:
        manifest.settings[READ_AHEAD_KIB] = str(read_ahead)
    if inodes:
        manifest.filesystem.geometry = inodes.geometry
    files = _with_inodes(tree.files, inodes)
    nodes = from_zdb["nodes"] if from_zdb else tree_nodes(output, files, tree.extents)
    _add_caveats(manifest, files, inodes)
    if inodes:
        _warn_of_hidden_blocks(manifest, tree)
    else:
        _warn_of_unplaced_inodes(manifest, output.facts, has_nodes=nodes.height > 0)
    _warn_of_unreadable(manifest, Tree(files), tree.unreadable)
    tables: dict[Table, pl.DataFrame] = {
        "files": files,
        "extents": tree.extents,
        "nodes": nodes,
        "free": free,
        "regions": regions,
        **(from_zdb or {}),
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


def _add_caveats(manifest: Manifest, files: pl.DataFrame, inodes: InodeMap | None) -> None:
    """Add what the scan could not learn to the manifest's notices and not_recorded."""
    filesystem, sentences = filesystem_of(manifest), []
    if inodes and inodes.estimated:
        sentences.append("Inode positions are estimated from the usual format of this file system.")
    if not filesystem.addresses.known:
        sentences.append(
            "The file system's place on its disks is unknown, so it is modelled as one whole disk."
        )
    manifest.notices += [Notice(NoticeCode.APPROXIMATE, sentence) for sentence in sentences]
    unplaced = _unplaced_warnings(files, manifest.skipped)
    manifest.notices += [Notice(NoticeCode.LEFT_OUT, each) for each in unplaced]


def _warn_of_unplaced_inodes(
    manifest: Manifest, facts: Mapping[str, Any], *, has_nodes: bool
) -> None:
    """Say what is lacking on a file system whose inodes have no fixed place."""
    name = filesystem_of(manifest).name
    manifest.not_recorded["layout.dir_locality"] = f"{name} has no groups of inodes"
    if not has_nodes:
        manifest.not_recorded["layout.causes.inodes"] = f"{name} does not tell where its inodes are"
        error = facts.get("metadata_error")
        remedy = f" They need root, and the scan got: {error}." if error else ""
        manifest.warn(
            NoticeCode.APPROXIMATE,
            f"The walk time leaves out inodes, so it is too low.{printable(remedy)}",
        )
    elif facts.get("missed_nodes") or facts.get("metadata_error"):
        manifest.warn(
            NoticeCode.APPROXIMATE,
            "Some metadata changed or could not be read, so the walk time is too low.",
        )


def _warn_of_hidden_blocks(manifest: Manifest, tree: ScannedTree) -> None:
    """Add a notice if a walk must make many reads of blocks whose place no call tells."""
    filesystem, hiding = filesystem_of(manifest), tree.files.filter(tree.hides_blocks)
    blocks = hiding.height
    if filesystem.hides_indirect_blocks:  # The walk has an estimate for a file's first.
        pointers = filesystem.block_bytes // _POINTER_BYTES
        beyond = (pl.col("size") - 1) // filesystem.block_bytes - DIRECT_BLOCKS
        hidden = pl.when(beyond < 0).then(1).otherwise(beyond // pointers)
        hiding, blocks = hiding.filter(hidden > 0), hiding.select(hidden.sum()).item()
    # A MiB takes about as long to read as a seek does.
    mebibytes = float(tree.extents["length"].cast(pl.Float64).sum()) / (1 << 20)
    notable = blocks > _NOTABLE_SHARE * (tree.extents.height + mebibytes)
    if notable and "bigalloc" not in filesystem.info.features:  # That counts whole clusters.
        manifest.warn(
            NoticeCode.APPROXIMATE,
            f"{format_count(hiding.height, 'entry has', 'entries have')} blocks whose place no "
            "call tells: long symbolic links, attributes or block maps. The walk time leaves them "
            "out, so it is too low.",
        )


def _warn_of_unreadable(manifest: Manifest, tree: Tree, directories: list[int]) -> None:
    """Make the scan incomplete if directories were not listed. fsck's own does not count."""
    if count := sum(tree.path(row) != b"lost+found" for row in directories):
        text = f"{format_count(count, 'directory', 'directories')} could not be read. Scan as root."
        manifest.notices.append(Notice(NoticeCode.UNREADABLE, text, "layout"))


def _unplaced_warnings(files: pl.DataFrame, skipped: Mapping[str, int]) -> list[str]:
    """Return warnings that count the files whose data has no known place on the disk."""
    sentences = {
        FileFlag.DELAYED: "New data in {} has no place on the disk yet, and is left out of the "
        "figures. Run sync first.",
        FileFlag.UNMAPPED: "The place of {} could not be read, and is left out of the figures.",
    }
    flags = files.filter(kind="file")["flags"]
    warnings = [
        sentence.format(format_count(count, "file"))
        for flag, sentence in sentences.items()
        if (count := int((flags & int(flag) != 0).sum()))
    ]
    if leased := skipped.get(LEASED_FILES):
        warnings.append(
            f"{format_count(leased, 'file was', 'files were')} under a write lease, such as Samba "
            "and NFS servers hold. The scan has recalled such leases, so another may get further."
        )
    return warnings
